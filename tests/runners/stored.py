"""Run folders that are written by hand, for tests of what reads them."""

import json
from pathlib import Path

from runners import Run
from runners.store.summary import summarize


def episode(case, success=None, reward=0.0, *, fold=None, repeat=0, **infos):
    row = {"fold": fold, "case": case, "repeat": repeat, "seed": case, "success": success}
    row |= {"outcome": "success" if success else "terminated", "steps": 3, "return": reward}
    return row | {"seconds": 0.1} | infos


def failed(case):
    return episode(case, False, None) | {"outcome": "error", "error": "KeyError: oops"}


def stored(folder, episodes, summary=None, **config):
    """`summary` is what an evaluation adds to its figures."""
    config = {"kind": "eval", "env": "Toy-v0", "agent": "net", "seed": 0, "scores": []} | config
    (path := Path(folder)).mkdir()
    (path / "run.json").write_text(json.dumps({"format_version": 1, "config": config}))
    (path / "episodes.jsonl").write_text("".join(json.dumps(row) + "\n" for row in episodes))
    whole = summarize(episodes, config["scores"], ()) | (summary or {})
    (path / "summary.json").write_text(json.dumps(whole, allow_nan=False))
    return Run(path)
