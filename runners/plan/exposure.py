"""What an agent has had access to in its `fit`, whichever keywords it gave to `make_env`."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from envs.benchmark import Benchmark, OpensOtherCases
from runners.plan.cases import Case, Cases


class Exposure:
    """The cases and splits that a `fit` has opened. A checkpoint has them in `trained_on.opened`."""

    def __init__(self) -> None:
        self._cases: list[set[str]] = [set()]  # all but the first belong to envs, and still grow
        self._splits: set[str] = set()

    def watch(self, env: gymnasium.Env, kwargs: Mapping[str, Any]) -> gymnasium.Env:
        """Notes an env that the agent made with `kwargs`. If it lists no cases, its split is noted."""
        if isinstance(core := env.unwrapped, Benchmark):
            self._cases[0].update(case.name for case in core.list_cases())
        elif kwargs.get("split") in ("dev", "test"):
            self._splits.add(kwargs["split"])
        if isinstance(core, OpensOtherCases):
            self._cases.append(core.opened_cases())
        return env

    def recall(self, trained_on: Mapping[str, Any]) -> None:
        opened = trained_on.get("opened", {})
        self._cases[0].update(opened.get("cases", ()))
        self._splits.update(opened.get("splits", ()))

    def added_to(self, trained_on: Mapping[str, Any]) -> dict[str, Any]:
        cases = set[str]().union(*self._cases).difference(trained_on["cases"])
        opened = {"cases": sorted(cases), "splits": sorted(self._splits)}
        return {**trained_on, **({"opened": opened} if cases or self._splits else {})}

    def among(self, cases: Cases, split: str | None) -> list[Case]:
        if split in self._splits:
            return list(cases)
        names = set[str]().union(*self._cases)
        return [case for case in (cases if names else ()) if case.name in names]
