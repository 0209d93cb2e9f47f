"""`python small.py eval ...` is `physzoo eval ...` at a size that takes seconds."""

import sys

from runners.cli import main

MOST = {"--episodes": 2, "--steps": 20, "--eval-episodes": 1, "--count": 3, "--actions": 100}
ADDED = {
    "eval": ["--episodes", "2", "--diagnose", "1"],
    "collect": ["--episodes", "2"],
    "train": ["--steps", "20", "--eval-every", "20", "--eval-episodes", "1", "--workers", "1"],
}
# Labelling the 1,600 training tasks of a fold would take minutes.
FEW_TASKS = 'tasks={"train": ["00000:000", "00000:001"], "dev": "00000:002", "test": "00000:003"}'


def shrunk(command, *flags):
    flags = [
        str(min(int(word), MOST[flag])) if flag in MOST else word
        for flag, word in zip(["", *flags], flags, strict=False)
    ]
    if command == "train" and "ranker" in flags:
        flags += ["--env-kwargs", FEW_TASKS]
    if "--fold" in flags and flags[place := flags.index("--fold") + 1] == "0-9":
        flags[place] = "0-1"
    return [command, *ADDED.get(command, []), *flags]  # of a flag given twice, the later counts


if __name__ == "__main__":
    sys.argv[1:] = shrunk(*sys.argv[1:])
    main()
