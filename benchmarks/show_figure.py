"""Makes the manual's example of `physzoo show`: a task that the ranker fails."""

import tempfile
from pathlib import Path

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
    write_bytes(Path(__file__).parents[1] / "docs" / "show.png", picture or b"")


if __name__ == "__main__":
    main()
