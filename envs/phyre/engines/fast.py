"""The `fast` engine, and the `plain` one: the same kernel with every shortcut off."""

import functools
import os
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from envs.core.errors import UserError
from envs.core.threads import MAX_THREADS
from envs.phyre.actions import have_room
from envs.phyre.geometry import CACHED_TASKS, obstacles_of
from envs.phyre.kernel.assembly import assemble
from envs.phyre.kernel.layout import (
    CHECKPOINT,
    EVENT,
    LANES,
    MAX_CONTACTS,
    MAX_MOVERS,
    SCENE_BYTES,
    SCRATCH,
    STATE_SIZE,
    TOUCH,
    WORLD,
)
from envs.phyre.kernel.sharing import RECORDING_LENGTH
from envs.phyre.kernel.tracing import trace
from envs.phyre.kernel.verdicts import decide
from envs.phyre.motion import CONTACT_EVENT, Rollout
from envs.phyre.rules import MAX_BALLS, MAX_STEPS, WALL_COUNT, Status
from envs.phyre.task import Task, check_size

# Users' outcome tables, labels and unfinished runs are stored under this name. Change it, to "2"
# next, only when a verdict changes. The tests hold verdicts that each version must give.
PHYSICS_VERSION = "5bd743887d05"

_WORTH_RECORDING = 8  # actions that repay one run of the scene without a ball
# A thread takes a chunk of actions at a time. Their costs differ a hundredfold, which favours small
# chunks, but lanes stand empty at the end of each.
_SMALLEST_CHUNK, _LARGEST_CHUNK = 32, 1024
_CACHE_LINE = 64  # bytes
_NO_TOUCHES, _NO_RECORDING = np.zeros((0, 0), TOUCH), np.zeros(0, CHECKPOINT)
_USUAL_EVENTS = 4096  # a rollout with more is run a second time


class _Workspace(threading.local):
    """Memory that a thread reuses from call to call."""

    def __init__(self) -> None:
        self.worlds = np.zeros(LANES, WORLD)
        self.scenes = self.worlds.view(np.uint8).reshape(LANES, -1)[:, :SCENE_BYTES]
        self.shortcuts, self.crowded = self.worlds["shortcuts"], self.worlds["crowded"]
        self.endless = self.worlds["endless"]
        self.events = np.zeros(_USUAL_EVENTS, EVENT)
        memory = np.zeros(SCRATCH.itemsize + _CACHE_LINE, np.uint8)  # vectors load faster aligned
        self.scratch = memory[-memory.ctypes.data % _CACHE_LINE :][: SCRATCH.itemsize].view(SCRATCH)
        self.recording = np.zeros(RECORDING_LENGTH, CHECKPOINT)
        self.recorded: Task | None = None
        self.asked_about: Task | None = None
        self.asked = 0  # actions in a row on that task


_workspace = _Workspace()


class KernelEngine:
    def __init__(self, *, shortcuts: bool) -> None:
        self._shortcuts = shortcuts
        self.version = f"{'fast' if shortcuts else 'plain'}-{PHYSICS_VERSION}"

    def statuses(self, task: Task, balls: np.ndarray, threads: int) -> np.ndarray:
        valid = have_room(obstacles_of(task), balls)
        statuses = np.zeros(len(balls), np.int8)
        if len(playable := balls[valid]):
            statuses[valid] = np.where(
                self._solved(task, playable, threads), Status.SOLVED.value, Status.NOT_SOLVED.value
            )
        return statuses

    def rollout(
        self,
        task: Task,
        balls: np.ndarray,
        *,
        steps: int,
        stride: int,
        contacts: bool,
        endless: bool = False,
    ) -> Rollout | None:
        """If `endless`, it runs all its steps even if they solve the task sooner."""
        if not have_room(obstacles_of(task), balls[None])[0]:
            return None
        slots, events = _assembled(task)[1], _workspace.events
        shown = slots[WALL_COUNT : len(slots) - MAX_BALLS + len(balls)]
        states = np.empty(
            (steps // stride + 2 if stride else 1, len(shown), STATE_SIZE), np.float32
        )
        usual = steps == MAX_STEPS and not (contacts or endless)
        while True:
            recording, recorded = self._recording(task, 1, usual)
            worlds = self._load(task, 1)
            _workspace.endless[0] = endless
            touches = np.zeros((MAX_MOVERS, len(slots)), TOUCH) if contacts else _NO_TOUCHES
            steps_run, longest_touch, frames, event_count = trace(
                worlds,
                balls,
                _workspace.scratch,
                recording,
                recorded,
                steps,
                stride,
                shown,
                states,
                touches,
                events,
            )
            if event_count <= len(events):
                break
            events = np.zeros(event_count, EVENT)
        _finish(task, 1, recording)
        return Rollout(
            task,
            balls,
            steps_run,
            longest_touch,
            poses=states[:frames, :, :3],
            final_poses=states[frames, :, :3],
            velocities=states[:frames, :, 3:],
            contacts=_named(events[:event_count], slots) if contacts else None,
            contact_positions=_positions(events[:event_count]) if contacts else None,
        )

    def _solved(self, task: Task, balls: np.ndarray, threads: int) -> np.ndarray:
        if len(balls) < _WORTH_RECORDING:
            return self._decide(task, balls)
        copies = np.arange(len(balls))
        if self._shortcuts:
            rows = balls.reshape(len(balls), -1).view(f"V{balls[0].nbytes}")[:, 0]
            _, firsts, copies = np.unique(rows, return_index=True, return_inverse=True)
            balls = balls[firsts]
        solved = np.empty(len(balls), np.bool_)
        chunk = min(max(len(balls) // (4 * threads - 3) + 1, _SMALLEST_CHUNK), _LARGEST_CHUNK)
        starts = iter(range(0, len(balls), chunk))

        def work() -> None:
            for start in starts:
                solved[start : start + chunk] = self._decide(task, balls[start : start + chunk])

        helpers = [_pool().submit(work) for _ in range(min(threads, len(balls) // chunk) - 1)]
        try:
            work()
        finally:
            deque(starts, maxlen=0)  # after Ctrl-C, leave the helpers nothing more to do
        for helper in helpers:
            helper.result()
        return solved[copies]

    def _decide(self, task: Task, balls: np.ndarray) -> np.ndarray:
        solved = np.empty(len(balls), np.bool_)
        recording, recorded = self._recording(task, len(balls))
        worlds = self._load(task, LANES if self._shortcuts and len(balls) >= LANES else 1)
        decide(worlds, balls, _workspace.scratch, recording, recorded, solved)
        _finish(task, len(worlds), recording)
        return solved

    def _recording(self, task: Task, actions: int, usable: bool = True) -> tuple[np.ndarray, bool]:
        """The buffer for the scene's motion without a ball, and whether it is filled already.

        Actions share that motion until their balls touch something. The buffer has no room where
        too few actions have been asked about to repay recording it.
        """
        space = _workspace
        space.asked = actions + (space.asked if task is space.asked_about else 0)
        space.asked_about, recorded = task, task is space.recorded
        if not (usable and self._shortcuts and (recorded or space.asked >= _WORTH_RECORDING)):
            return _NO_RECORDING, False
        space.recorded = None  # until the run has ended well
        return space.recording, recorded

    def _load(self, task: Task, copies: int) -> np.ndarray:
        _workspace.scenes[:copies] = _assembled(task)[0]
        _workspace.shortcuts[:copies] = self._shortcuts
        return _workspace.worlds[:copies]


@functools.lru_cache(CACHED_TASKS)
def _assembled(task: Task) -> tuple[np.ndarray, np.ndarray]:
    check_size(task)
    worlds, slots = assemble(task)
    return worlds.view(np.uint8)[:SCENE_BYTES].copy(), slots


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "phyre")  # it starts them as needed


# A forked child has the pool but not its threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _finish(task: Task, worlds: int, recording: np.ndarray) -> None:
    if True in _workspace.crowded[:worlds].tolist():
        raise UserError(
            f"Task {task.id!r} brings over {MAX_CONTACTS} pairs of shapes close together at once. "
            "Use fewer shapes, or spread them out."
        )
    if len(recording):
        _workspace.recorded = task


def _named(events: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """The kernel's events, with bodies numbered as in the task."""
    listed = np.argsort(slots)
    names = np.where(listed < WALL_COUNT, -1 - listed, listed - WALL_COUNT)
    named = np.empty(len(events), CONTACT_EVENT)
    named["step"], named["began"] = events["step"], events["began"]
    named["body"], named["other"] = names[events["mover"]], names[events["other"]]
    return named


def _positions(events: np.ndarray) -> np.ndarray:
    return events["position"].copy().view(np.float32).reshape(-1, 2)
