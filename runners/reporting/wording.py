"""How figures, marks and a user's text are named and written for people."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from envs.core.progress import counted
from runners.store.figures import Estimate, budget_of
from runners.store.reader import Run

MARKS = {
    "privileged": "the agent used the simulator or its true state.",
    "online": "the agent learned across the evaluated cases.",
    "extra_data": "the agent learned from more than the training split, such as generated scenes.",
    "seen_in_training": "the agent learned from some of the evaluated cases.",
    "code_changed": "the agent's or the env's code was edited before the run was resumed.",
}
FULL_PROTOCOL = "full"
_SHARES = ("auccess", "success", "accuracy", "spl", "normalized_performance")
_MAX_DIGITS = 6  # significant ones, however narrow an interval is
_FIXED_POINT = range(-5, 10)  # the powers of ten that are written without an exponent


def protocol_of(run: Run) -> str | None:
    """Its env's `protocol`, unless that is the default, which hides nothing from the agent."""
    keywords = run.config.get("env_kwargs")
    protocol = keywords.get("protocol") if isinstance(keywords, dict) else None
    return None if protocol in (None, FULL_PROTOCOL) else str(protocol)


def title(name: str) -> str:
    if budget := budget_of(name):
        return f"Success@{budget}"
    return name.upper() if name in ("auccess", "spl") else name.replace("_", " ").capitalize()


def is_share(name: str) -> bool:
    """Whether a figure is shown in percent."""
    return name.startswith(_SHARES)


def formatted(name: str, value: float) -> str:
    """Formats a figure that has no interval."""
    return f"{value:.1%}" if is_share(name) else f"{value:.4g}"


class Rounding:
    """Writes some estimates of one figure, with their spreads and intervals, to one decimal place.

    That is a tenth of a percent for a share, and otherwise the second digit of the narrowest margin.
    """

    def __init__(self, name: str, estimates: Iterable[Estimate], percent_sign: str = "") -> None:
        estimates = list(estimates)
        self._factor, self._unit = (100, percent_sign) if is_share(name) else (1, "")
        numbers = (value for each in estimates for value in (each.mean, *(each.interval or ())))
        size = _exponent(max((abs(value) for value in numbers if value), default=1))
        margins = [(each.interval[1] - each.interval[0]) / 2 for each in estimates if each.interval]
        last = max(_exponent(min(margins)) - 1, size + 1 - _MAX_DIGITS) if margins else size - 3
        if is_share(name) and size < _FIXED_POINT.stop:
            self._format = ".1f"
        else:
            self._format = (
                f".{max(-last, 0)}f" if size in _FIXED_POINT else f".{max(size - last, 1)}e"
            )

    def number(self, value: float | None, sign: str = "") -> str:
        if value is None or not math.isfinite(value):
            return ""
        return f"{self._factor * value:{sign}z{self._format}}{self._unit}"

    def span(self, interval: tuple[float, float], sign: str = "") -> str:
        return " to ".join(self.number(end, sign) for end in interval)

    def cell(self, estimate: Estimate, sign: str = "") -> str:
        """Such as `41.2 ± 3.0 (38.9 to 43.5)`."""
        text = self.number(estimate.mean, sign)
        if estimate.std_over_folds is not None:
            text += f" ± {self.number(estimate.std_over_folds)}"
        return text + (f" ({self.span(estimate.interval, sign)})" if estimate.interval else "")


def _exponent(value: float) -> int:
    return math.floor(math.log10(value)) if value else 0


def describe_errors(errors: int, episodes: int) -> str:
    return (
        f"{errors:,} of {counted(episodes, 'episode')} ended in an error. Rates and scores cover all "
        f"{episodes:,}, with an error as a failure. Returns cover the other {episodes - errors:,}."
    )


def describe_retries(retries: Iterable[Mapping[str, Any]]) -> str:
    """Describes the `retries` of a summary."""
    rounds = (
        counted(each["episodes"], "error episode")
        + (f" (from under a timeout of {each['timeout']:g} s)" if each.get("timeout") else "")
        for each in retries
    )
    return f"--retry-errors played {', then '.join(rounds)} again. The figures count only the last try."


def printable(text: str) -> str:
    """Escapes what would move a cursor, end a line, or not be valid in a file."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
