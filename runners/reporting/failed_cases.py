"""A run's first failures, for the page: each with its env's picture, and any model's transcript."""

import base64
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from envs.benchmark import ATTEMPT_LOG
from envs.core.errors import UserError
from envs.core.progress import notify
from runners.reporting.entries import DAMAGE
from runners.reporting.restored_run import RestoredRun, case_of
from runners.reporting.wording import printable
from runners.store.reader import Episode, Run, read_episodes
from runners.store.transcripts import read_transcript

_MAX_CALLS, _MAX_TEXT = 20, 20_000  # of a transcript, and characters of each of its texts


class Turn(NamedTuple):
    """One call. Its pictures are in groups, under their captions, and leave out earlier groups."""

    pictures: list[tuple[str, list[bytes]]]
    prompt: str
    reasoning: str
    reply: str
    note: str


class FailedCase(NamedTuple):
    title: str
    drawing: bytes | None
    turns: list[Turn]
    left_out: int  # turns


def failed_cases(run: Run, count: int) -> list[FailedCase]:
    """Those of the first `count` failures that have something to show. Damage only gives a warning."""
    failed = (episode for _, episode in read_episodes(run.path) if episode["success"] is False)
    episodes, shown = list(itertools.islice(failed, count)), []
    for episode, drawing in itertools.zip_longest(episodes, _drawings(run, episodes)):
        try:
            calls = read_transcript(run.path, case_of(episode))
            turns = list(_turns(calls[:_MAX_CALLS]))
        except DAMAGE as error:
            notify(f"Warning: a transcript of {run.path} is left out, as it is damaged ({error}).")
            calls, turns = [], []
        if drawing or turns:
            fold = "" if episode["fold"] is None else f", fold {episode['fold']}"
            title = f"{episode['case']}{fold}" + f": {episode.get('error')}" * ("error" in episode)
            shown.append(FailedCase(printable(title), drawing, turns, len(calls) - len(turns)))
    return shown


def _drawings(run: Run, episodes: list[Episode]) -> Iterator[bytes | None]:
    try:
        if any(ATTEMPT_LOG in episode for episode in episodes):
            yield from map(RestoredRun(run).drawing, episodes)
    except (UserError, OSError, *DAMAGE) as error:
        notify(f"Warning: the failures of {run.path} are not drawn. {printable(str(error))}")


def _turns(calls: list[dict[str, Any]]) -> Iterator[Turn]:
    pictures: dict[str, bytes] = {}
    captions: set[str] = set()
    for call in calls:
        groups: list[tuple[str, list[bytes]]] = []
        for part in call["prompt"]:
            if "png" in part:
                pictures[part["picture"]] = base64.b64decode(part["png"])
            if "text" in part:
                groups.append((_text(part["text"]), []))
            else:
                groups[-1][1].append(pictures[part["picture"]])
        new = [(caption, own) for caption, own in groups if own and caption not in captions]
        captions.update(caption for caption, _ in new)
        prompt = "\n".join(caption for caption, own in groups if not own)
        yield Turn(new, prompt, _text(call.get("reasoning")), _text(call.get("reply")), _note(call))


def _note(call: Mapping[str, Any]) -> str:
    if "error" in call:
        return _text(f"The call failed: {call['error']}")
    usage = call.get("usage") or {}
    counts = (
        f"{usage[key]} {key}" for key in ("prompt_tokens", "completion_tokens") if key in usage
    )
    cut = ["cut short"] * (call.get("finish_reason") == "length")
    return _text(", ".join([*counts, *cut]).replace("_", " "))


def _text(value: Any) -> str:
    text = "" if value is None else str(value)
    lines = map(printable, text[:_MAX_TEXT].expandtabs(4).splitlines())
    return "\n".join(lines) + "…" * (len(text) > _MAX_TEXT)
