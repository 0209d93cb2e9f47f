"""Draws docs/show.png, the manual's example of `physzoo show`: a task that the ranker fails."""

import tempfile

from benchmarks.results import picture_path
from envs.core.storage import write_bytes
from runners import evaluate
from runners.reporting.restored_run import RestoredRun

_TASK = "00019:013"


def main() -> None:
    with tempfile.TemporaryDirectory() as out:
        keywords = {"protocol": "paper", "tasks": _TASK}
        run = evaluate(
            "phyre/BallCross-v0", "ranker", pretrained=True, env_kwargs=keywords, out=out
        )
        picture = RestoredRun(run).drawing(run.episodes[0])
    if picture is None:
        raise RuntimeError(f"The env drew no picture of {_TASK}.")
    write_bytes(picture_path("show.png"), picture)


if __name__ == "__main__":
    main()
