"""The fast engine's speed beside the official simulator's, in one run. Use a quiet machine.

Both take turns on each task, so that a change in the machine's load hits them alike. Calls on one
thread are timed in CPU seconds.
"""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tyro

import phyre
from benchmarks.results import Table
from envs.phyre import outcomes, standard_actions
from envs.phyre.data import catalog
from envs.phyre.engines.official_setup import official_python

CALLS = Table("phyre-speed", ("Call", "µs per action", "Official, µs", "Times faster"))
LOADING = Table("phyre-loading", ("What is timed", "Time"))

_PER_TEMPLATE = 100  # tasks in a template
_TASKS, _SINGLE, _BATCH = 2, 100, 2000  # the published size

# Runs under either package. For each line "index need_images", it prints the seconds per action.
_TIMER = """
import sys, time, phyre
simulator = phyre.initialize_simulator(sys.argv[2:], "ball")
actions = simulator.build_discrete_action_space(int(sys.argv[1]), seed=42)
for line in sys.stdin:
    index, need_images = map(int, line.split())
    started = time.process_time()
    for action in actions:
        simulator.simulate_action(index, action, need_images=need_images)
    print((time.process_time() - started) / len(actions), flush=True)
"""


class _Timer:
    def __init__(self, python: Path | str, task_ids: list[str], actions: int) -> None:
        command = [str(python), "-I", "-c", _TIMER, str(actions), *task_ids]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self(0, True)

    def __call__(self, index: int, need_images: bool) -> float:
        assert self.process.stdout
        print(index, int(need_images), file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def _seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    work()
    return clock() - started


def main(
    tasks_per_template: int = _TASKS, single_actions: int = _SINGLE, batch: int = _BATCH
) -> None:
    """Times standard actions on all 25 ball templates. It needs `physzoo official` to have run.

    Args:
        tasks_per_template: Number of tasks of each template.
        single_actions: Number of calls of `simulate_action` on each task.
        batch: Number of actions in each call of `outcomes`.
    """
    step = _PER_TEMPLATE // tasks_per_template
    task_ids, actions = list(catalog.task_ids("ball")[step // 2 :: step]), standard_actions(batch)
    outcomes(task_ids[0], actions)
    official = _Timer(official_python(), task_ids, single_actions)
    shim = _Timer(sys.executable, task_ids, single_actions)
    times = defaultdict(list)
    for index, task_id in enumerate(task_ids):
        for images in (False, True):
            times["official", images].append(official(index, images))
            times["shim", images].append(shim(index, images))
        for threads in (True, False):
            work = partial(outcomes, task_id, actions, threads=1 + threads)
            clock = time.perf_counter if threads else time.process_time
            times["batch", threads].append(_seconds(work, clock) / batch)
    for timer in (official, shim):
        timer.process.communicate()

    mean = {key: 1e6 * float(np.mean(values)) for key, values in times.items()}
    full_size = (tasks_per_template, single_actions, batch) == (_TASKS, _SINGLE, _BATCH)
    for label, ours, theirs in (
        ("`outcomes`, one thread", mean["batch", False], mean["official", False]),
        ("`outcomes`, two threads", mean["batch", True], mean["official", False]),
        ("`simulate_action`, no images", mean["shim", False], mean["official", False]),
        ("`simulate_action`, with images", mean["shim", True], mean["official", True]),
    ):
        CALLS.write(
            label, f"{ours:,.0f}", f"{theirs:,.0f}", f"{theirs / ours:.1f}", full_size=full_size
        )
    _time_loading(full_size)


def _time_loading(full_size: bool) -> None:
    slowest = max(_seconds(partial(phyre.get_fold, setup, 0)) for setup in phyre.MAIN_EVAL_SETUPS)
    LOADING.write(
        "`get_fold`, on the slowest setup", f"{1e3 * slowest:.0f} ms", full_size=full_size
    )
    script = (
        "import time; from envs.phyre import load_task; t = time.time(); load_task('00004:139')"
    )
    loading = subprocess.check_output([sys.executable, "-c", f"{script}; print(time.time() - t)"])
    LOADING.write(
        "Loading the tasks in a new process", f"{1e3 * float(loading):.0f} ms", full_size=full_size
    )


if __name__ == "__main__":
    tyro.cli(main)
