"""An agent's calls to a model: a file for each case, with a line for each call.

A call is stored as soon as it ends, so one that was paid for outlives an episode that never finishes.
"""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from runners.plan.cases import Case
from runners.store.episode_log import end_last_line
from runners.store.reader import Episode, read_rows

FOLDER = "transcripts"
_KEYS = ("call", "prompt")
_TOKENS = ("prompt_tokens", "completion_tokens")


class Call(NamedTuple):
    """A line of a transcript, which a worker sends while its episode goes on."""

    file: str
    line: bytes


class Transcript:
    """One episode's calls. A picture is stored with the first prompt that has it, and later by name."""

    def __init__(self, case: Case) -> None:
        self._file, self._count, self._pictures = transcript_file(case), 0, set[str]()

    def add(self, call: Mapping[str, Any]) -> Call:
        self._count += 1
        parts = [self._part(part) for part in call["prompt"]]
        row = {"call": self._count, **call, "prompt": parts}
        return Call(self._file, json.dumps(row).encode() + b"\n")

    def _part(self, part: str | bytes) -> dict[str, str]:
        if isinstance(part, str):
            return {"text": part}
        name = hashlib.sha256(part).hexdigest()[:12]
        content = {} if name in self._pictures else {"png": base64.b64encode(part).decode()}
        self._pictures.add(name)
        return {"picture": name, **content}


def transcript_file(case: Case) -> str:
    return f"{FOLDER}/{case.file_stem}.jsonl"


def storing_calls(folder: Path, results: Iterable[Episode | Call]) -> Iterator[Episode]:
    """Appends each call to its file, and passes the episodes on."""
    for result in results:
        if isinstance(result, Call):
            (path := folder / result.file).parent.mkdir(exist_ok=True)
            end_last_line(path)
            with path.open("ab") as file:
                file.write(result.line)
        else:
            yield result


def read_transcript(folder: Path, case: Case) -> list[dict[str, Any]]:
    """The calls of a case's last try. A case is tried again after an interruption or an error."""
    calls: list[dict[str, Any]] = []
    for _, call in read_rows(folder / transcript_file(case), _KEYS):
        calls = [call] if call["call"] == 1 else [*calls, call]
    return calls


def model_usage(folder: Path) -> dict[str, dict[str, int]]:
    """The calls and tokens for a summary. They cover every try, since each was paid for."""
    totals = Counter[str]()
    for path in folder.glob(f"{FOLDER}/*.jsonl"):
        for _, call in read_rows(path, _KEYS):
            usage = call["usage"] if isinstance(call.get("usage"), dict) else {}
            counts = {key: usage[key] for key in _TOKENS if isinstance(usage.get(key), int)}
            totals.update(counts, calls=1, calls_without_usage=int(not counts))
    keys = ("calls", *_TOKENS, "calls_without_usage")
    return {"model_usage": {key: totals[key] for key in keys}} if totals else {}
