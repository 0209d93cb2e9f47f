"""Draws scenes until one makes a good task."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator

import numpy as np

from envs.core.errors import UserError, check_choice, check_integer
from envs.core.threads import thread_count
from envs.phyre.actions import NO_BALL
from envs.phyre.data import catalog
from envs.phyre.generation.search import Search
from envs.phyre.generation.sources import RandomSource, ScriptSource
from envs.phyre.geometry import geometry_of
from envs.phyre.overlaps import is_outside, misplacements
from envs.phyre.rules import MAX_BALLS, Status
from envs.phyre.scripts import Draft
from envs.phyre.simulation import outcomes
from envs.phyre.task import Task

_MAX_DRAWS = 5000  # for one task
_MAX_SIMULATIONS = 500_000  # in the failed searches for one task
_FIRST_SEARCH = 8  # how many times longer a search is, until there is a solution to search near
_MAX_HINTS = 2000  # known solutions of the template, near which a search tries actions
_NO_SOLUTION = "had no solution that was found"


def generate_tasks(
    template: str | os.PathLike[str],
    count: int,
    *,
    seed: int = 0,
    balls: int | None = None,
    listed_values: bool = False,
    threads: int | None = None,
) -> Iterator[Task]:
    """Generates new tasks, each with one confirmed solution in its `solutions`.

    No task is solved without a ball, and none repeats another or an official task of its template.
    Nothing is written to disk. `physzoo tasks generate` makes the same tasks as files.

    Args:
        template: Where the scenes come from: an official template's id such as `00004`, the path of
            your own template script (which is run), or `random` for scenes from no template.
        count: Number of tasks. A larger count starts with the same tasks.
        seed: Seed of the random draws. Each seed gives other tasks, with other ids.
        balls: Number of balls in a solution, 1 or 2. None uses the number that the template is meant
            for, and 1 for `random`.
        listed_values: Whether to draw only the parameter values that the template's script lists.
            Otherwise a list of floats stands for its whole range, and `seed` for any seed.
        threads: Number of threads that simulate. None uses one per core. It changes no task.

    Returns:
        An iterator that makes each task when it is asked for.
    """
    check_integer("count", count, 0)
    generator = TaskGenerator(template, seed, balls, listed_values, threads)
    return map(generator.make, range(count))


class TaskGenerator:
    """A task depends on the seed, on its number, and on the tasks that were made or added before."""

    def __init__(
        self,
        template: str | os.PathLike[str],
        seed: int,
        balls: int | None,
        listed_values: bool,
        threads: int | None,
    ) -> None:
        check_integer("seed", seed, 0, 2**63 - 1)
        if balls is not None:
            check_integer("balls", balls, 1, MAX_BALLS)
        check_choice("value of listed_values", listed_values, (True, False))
        if template == "random" and listed_values:
            raise UserError("`random` lists no values. Leave out --listed-values.")
        self._seed, self._balls, self._threads = seed, balls, thread_count(threads)
        self.source = (
            RandomSource(balls or 1)
            if template == "random"
            else ScriptSource(template, listed_values)
        )
        self._seen = {_appearance(task) for task in self.source.official}
        self._hints = {
            n: [a for task in self.source.official for a in catalog.published_solutions(task, n)]
            for n in range(1, MAX_BALLS + 1)
        }

    def id_of(self, number: int) -> str:
        return f"{self.source.name}:{self._seed}-{number:05d}"

    def add(self, task: Task) -> None:
        """Takes note of a task that was made earlier."""
        self._seen.add(_appearance(task))
        for action in task.solutions if self.source.uses_hints else ():
            if len(hints := self._hints[len(action) // 3]) < _MAX_HINTS:
                hints.append(np.array(action))

    def make(self, number: int) -> Task:
        name = int.from_bytes(self.source.name.encode())
        random = np.random.default_rng([name, self._balls == MAX_BALLS, self._seed, number])
        dropped, tried, spent = Counter[str](), set[bytes](), 0
        while dropped.total() < _MAX_DRAWS and spent < _MAX_SIMULATIONS:
            draft = self.source.draw(self.id_of(number), random)
            if draft is None:
                dropped["were skipped by the template"] += 1
                continue
            if (looks := _appearance(draft.task)) in self._seen or looks in tried:
                dropped["were not new"] += 1
                continue
            tried.add(looks)
            draft = draft._replace(balls=self._balls or draft.balls)
            result = fault_of(draft.task) or self._solve(draft, random)
            if isinstance(result, Task):
                self.add(result)
                return result
            dropped[result] += 1
            spent += self._tries(draft.balls) * (result == _NO_SOLUTION)
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common())
        raise UserError(
            f"{self.source.name} gave {number:,} tasks, and no more were found. Of the last scenes, "
            f"{reasons}. Give the template other values, or ask for fewer tasks."
        )

    def _tries(self, balls: int) -> int:
        first = self.source.uses_hints and not self._hints[balls]
        return self.source.tries * balls * (_FIRST_SEARCH if first else 1)

    def _solve(self, draft: Draft, random: np.random.Generator) -> Task | str:
        """The task with a solution, or why it is dropped."""
        task, batch = draft.task, self.source.batch
        search = Search(task, draft.balls, random, self._threads)
        if not task.solutions:
            action = search.find(self._tries(draft.balls), batch, self._hints[draft.balls])
            if action is None:
                return _NO_SOLUTION
            task = Task(task.id, task.bodies, task.goal, [action.tolist()])
        if draft.needs_two_balls and draft.balls > 1:
            alone = Search(task, 1, random, self._threads)
            if alone.find(self.source.tries, batch, self._hints[1]) is not None:
                return "were solved by one ball"
        if draft.max_solved_share < 1 and search.solved_share(batch) > draft.max_solved_share:
            return "were too easy"
        return task


def fault_of(task: Task) -> str | None:
    """Why the scene cannot be a task, whatever its solutions."""
    # Official templates leave spare bars outside the scene, where they do no harm.
    bodies = [body for body in task.bodies if body.dynamic or not is_outside(body)]
    if any(misplacements(bodies)):
        return "had a dynamic body that overlaps another or leaves the scene"
    if outcomes(task, [NO_BALL], threads=1)[0] == Status.SOLVED:
        return "were solved without a ball"
    return None


def _appearance(task: Task) -> bytes:
    """Unlike a digest, it is the same for scenes that differ only by rounding."""
    geometry = geometry_of(task)
    numbers = np.rint(geometry.outlines * 997).astype(np.int64)  # a prime, so that few are ties
    return hashlib.sha256(numbers.tobytes() + geometry.colors.tobytes()).digest()
