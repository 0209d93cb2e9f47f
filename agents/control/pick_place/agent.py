"""Picks and places by a map of values over the material's pixels, as MVP does (Wu et al., 2020)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import gymnasium
import numpy as np
import torch
from gymnasium import spaces

from agents.base import TrainingData
from agents.control.pick_place.values import CARRIES, CONTEXT, SIDE, Moves, MoveValues, context_of
from agents.networks import NetworkAgent
from envs.core.errors import UserError, check_integer, check_number
from envs.soft.pickers import action_bounds

_MODE, _SCORE = "picker_qpg", "normalized_performance"
_GAIN = 10  # from a change in the score to a value of about 1
_TINT = 20  # of 255, by which the material's hue differs from the floor's, and a shadow's does not
_ELITES, _NUDGE, _TURN = 6, 0.02, 0.3  # the best moves are varied by so many metres and radians
_OUTWARD_SPREAD = 1.2  # radians
_RANDOM_STEPS = 500


@dataclass(eq=False)
class PickPlace(NetworkAgent):
    """Learns from one image where to pick up cloth or rope, and where to put it down.

    As in MVP (Wu et al., 2020), it learns the value of picking at each point of the material, from
    its own trials. The value of a move is the gain in normalized performance that the move brings
    at once. The agent asks the env for `action_mode=picker_qpg` and one colour image of 96 pixels.
    A step of training is one move and one gradient step.

    Args:
        candidates: The number of pick points, each with a direction, that are sampled and valued
            for each move. The best of them are then varied and valued again.
        training_candidates: The number of such candidates during training, where fewer are quicker
            and explore more.
        exploration: The share of the training moves that are chosen at random, from 0 to 1.
        buffer_size: The number of recent moves that the replay buffer keeps.
        batch_size: The number of moves in each gradient step.
        channels: The number of channels of the convolutions.
        width: The number of units in each hidden layer.
    """

    env_kwargs: ClassVar = {"obs_mode": "pixels", "image_size": 96, "action_mode": _MODE}
    ignores: ClassVar = ("demos", "base")

    observation_space: gymnasium.Space
    action_space: gymnasium.Space
    _: KW_ONLY
    candidates: int = 384
    training_candidates: int = 48
    exploration: float = 0.15
    buffer_size: int = 100_000
    batch_size: int = 64
    channels: int = 32
    width: int = 128
    optimizer: str = "soap"
    learning_rate: float = 1e-3
    weight_decay: float = 0.3
    device: str = "auto"

    def __post_init__(self) -> None:
        for name in ("candidates", "training_candidates", "batch_size"):
            check_integer(name, getattr(self, name), 2, 16_384)
        check_integer("buffer_size", self.buffer_size, 1, 10**6)
        check_integer("channels", self.channels, 2, 1024)
        check_integer("width", self.width, 1, 4096)
        check_number("exploration", self.exploration, 0, 1)
        space = self.observation_space
        if self.action_space.shape != (5,):
            raise UserError(f"pick-place needs a cloth or rope task with action_mode={_MODE}.")
        if not isinstance(space, spaces.Box) or space.shape[2:] != (3,):
            raise UserError(
                "pick-place needs one colour image and no goal image. Use obs_mode=pixels, and "
                "leave out depth, mask and cameras."
            )
        self.values = MoveValues(self.channels, self.width)
        self.adopt(self.values)
        self._random = np.random.default_rng(0)

    def reset(self, *, seed: int, info: dict[str, Any]) -> None:
        self._random = np.random.default_rng(seed)

    def act(self, observation: np.ndarray) -> np.ndarray:
        return self._action(*self._best(_foreground(observation), self.candidates, self._random))

    def gather(self, data: TrainingData) -> None:
        self._env = data.make_env()
        cameras = self._env.get_wrapper_attr("calibration")()
        self.values.calibrate(next(iter(cameras.values())), (self.observation_space.shape or ())[0])
        size = min(self.buffer_size, (data.steps or 0) + self._env.get_wrapper_attr("horizon"))
        self._replay = {
            "patches": np.zeros((size, 3, SIDE, SIDE), np.int8),  # halved, to fit
            "contexts": np.zeros((size, CONTEXT), np.float32),
            "carries": np.zeros(size, np.int64),
            "gains": np.zeros(size, np.float32),
        }
        self._played = int(self._resumed.get("played", 0))
        for name, column in self._replay.items() if self._played else ():
            column[: self._played] = self._resumed[name]

    def training_state(self) -> dict[str, np.ndarray]:
        filled = {name: column[: self._played] for name, column in self._replay.items()}
        return filled | {"played": np.array(self._played)}

    def release(self) -> None:
        self._env.close()
        del self._env, self._replay

    def losses_at(self, step: int, random: np.random.Generator) -> dict[str, torch.Tensor]:
        logged = {}
        if step >= self._played or not self._played:
            logged[_SCORE] = torch.tensor(self._play(random, step < _RANDOM_STEPS))
        rows = random.integers(min(self._played, len(self._replay["gains"])), size=self.batch_size)
        patches, contexts, carries, gains = (column[rows] for column in self._replay.values())
        patches[::2] = patches[::2, ..., ::-1]  # a move's mirror image is as good
        values = self.values(2 * self.values.floor_to_image.new_tensor(patches), contexts)
        errors = values[range(len(rows)), carries] - values.new_tensor(gains)
        return {"loss": errors.square().mean()} | logged

    def _play(self, random: np.random.Generator, at_random: bool) -> float:
        """Plays a whole episode into the buffer, so that a run can resume without an env's state."""
        image, info = self._env.reset(seed=int(random.integers(2**31)))
        ended = False
        while not ended:
            foreground, before = _foreground(image), info[_SCORE]
            if at_random or random.random() < self.exploration:
                move, carry = self._drawn(foreground, 1, random), int(random.integers(len(CARRIES)))
            else:
                move, carry = self._best(foreground, self.training_candidates, random)
            image, _, terminated, truncated, info = self._env.step(self._action(move, carry))
            patch = (self.values.patches(foreground, move)[0] / 2).cpu().numpy()
            row = patch, context_of(move)[0], carry, _GAIN * (info[_SCORE] - before)
            for column, value in zip(self._replay.values(), row, strict=True):
                column[self._played % len(column)] = value
            self._played, ended = self._played + 1, terminated or truncated
        return info[_SCORE]

    @torch.inference_mode()
    def _best(
        self, foreground: np.ndarray, count: int, random: np.random.Generator
    ) -> tuple[Moves, int]:
        """Searches for the best move. It returns the pick and direction, and a row of `CARRIES`."""

        def value(moves: Moves) -> np.ndarray:
            return (
                self.values(self.values.patches(foreground, moves), context_of(moves)).cpu().numpy()
            )

        moves = self._drawn(foreground, count, random)
        elites = np.argsort(-value(moves).max(1))[:_ELITES]
        parents = np.resize(elites, count // 2)
        nudges = random.normal(0, (_NUDGE, _NUDGE, _TURN), (len(parents), 3))
        nudges[: len(elites)] = 0
        moves = Moves(moves.picks[parents] + nudges[:, :2], moves.angles[parents] + nudges[:, 2])
        row, carry = divmod(int(value(moves).argmax()), len(CARRIES))
        return Moves(moves.picks[[row]], moves.angles[[row]]), carry

    def _drawn(self, foreground: np.ndarray, count: int, random: np.random.Generator) -> Moves:
        """Samples moves on the material, favouring picks near its rim and directions outward."""
        tinted = np.ptp(foreground, axis=2) > _TINT
        pixels = np.argwhere(tinted.T if tinted.any() else ~tinted)
        points = self.values.to_floor((2 * pixels + 1) / len(tinted) - 1)
        outward = points - points.mean(0)
        weights = (outward**2).sum(1) + 1e-4
        chosen = random.choice(len(points), count, p=weights / weights.sum())
        angles = np.arctan2(*outward[chosen].T[::-1]) + random.normal(0, _OUTWARD_SPREAD, count)
        return Moves(points[chosen], angles)

    def _action(self, move: Moves, carry: int) -> np.ndarray:
        (distance, height), (low, high) = CARRIES[carry], action_bounds(_MODE, 1)
        x, z = distance * move.directions[0]
        action = np.append(self.values.to_image(move.picks), (x, height, z))
        return (2 * (action - low) / (high - low) - 1).clip(-1, 1).astype(np.float32)


def _foreground(image: np.ndarray) -> np.ndarray:
    """Subtracts the floor's colour, which is taken to be the median of the image's border."""
    border = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    return image - np.median(border, 0).astype(np.float32)
