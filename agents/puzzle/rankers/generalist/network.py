"""A ranker's network, and a correction to its logits from the tracks of the attempts that failed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from agents.puzzle.rankers.generalist import tracks
from agents.puzzle.rankers.generalist.tracks import GRAY, GREEN, GREEN_AXIS, SECONDS, TO_GOAL
from agents.puzzle.rankers.layout import Layout, describe_balls
from agents.puzzle.rankers.network import Network

_UNIT = 64.0  # pixels
_FALLEN = 29.4 * SECONDS[1:].astype(np.float32) ** 2  # pixels, by a body that meets nothing
_LANDING = 5  # the ball's feature that gives the height of the surface below it
_HEADS = 4
_PAIR = 10 + 3 * (len(SECONDS) - 1)
_MOTION = (2 * tracks.COLUMNS + 4) * len(SECONDS) + 3


class Balls(NamedTuple):
    """Actions as the network has read them. Each field starts with (scene, action)."""

    logits: torch.Tensor
    hidden: torch.Tensor
    sides: torch.Tensor  # -1 where it is read in the mirrored scene
    placed: torch.Tensor  # x, y and radius
    heights: torch.Tensor  # at each of `SECONDS` after the first, in a straight drop

    def only(self, actions: slice | np.ndarray) -> "Balls":
        return Balls(*(field[:, actions] for field in self))


class Failures(NamedTuple):
    balls: Balls
    codes: torch.Tensor  # (scene, attempt, 2, width): for a ball on its own side, and on the other
    green: torch.Tensor  # (scene, attempt, second, 2)

    def latest(self) -> "Failures":
        return Failures(self.balls.only(slice(-1, None)), self.codes[:, -1:], self.green[:, -1:])


class FeedbackNetwork(nn.Module):
    """Scores actions, and corrects those scores by the evidence from failed attempts.

    Evidence is additive, so each candidate is compared with each failure only once.
    """

    def __init__(self, width: int, depth: int, pair_width: int) -> None:
        super().__init__()
        self.prior = Network(width, depth)
        self.foresight = nn.Linear(width, 2 * 2 * len(SECONDS))
        self.failure = nn.Sequential(
            nn.Linear(width + _MOTION, 2 * pair_width),
            nn.ReLU(),
            nn.Linear(2 * pair_width, 2 * pair_width),
            nn.ReLU(),
            nn.Linear(2 * pair_width, 2 * pair_width),
        )
        self.candidate = nn.Linear(width, 2 * pair_width)
        self.pair = nn.Linear(_PAIR, pair_width, bias=False)
        self.message = nn.Linear(pair_width, pair_width)
        self.gates = nn.Linear(pair_width, _HEADS + 1)
        self.pooled = nn.Linear(pair_width + _HEADS, pair_width)
        self.correction = nn.Linear(pair_width, 1)

    def forward(self, layouts: Sequence[Layout], actions: np.ndarray) -> torch.Tensor:
        return self.prior(layouts, actions)

    def read(self, layouts: Sequence[Layout], actions: np.ndarray) -> Balls:
        balls, features, mirrored = describe_balls(layouts, actions)
        hidden = self.prior.embed(layouts, features, mirrored).unflatten(0, actions.shape[:2])
        landed = _UNIT * (features[..., _LANDING] + 1) + balls[..., 2]
        geometry = (
            1 - 2 * mirrored[..., 0],
            balls[:, :, 0],
            np.fmax(balls[..., 1] - _FALLEN, landed),
        )
        logits = self.prior.verdict(hidden)[..., 0]
        return Balls(logits, hidden, *(torch.as_tensor(part).to(hidden) for part in geometry))

    def watch(self, balls: Balls, seen: np.ndarray) -> Failures:
        """Encodes failed attempts. `seen` has their tracks, in the order in which they were made."""
        motion = torch.as_tensor(_motion(seen, balls.sides.cpu().numpy())).to(balls.hidden)
        codes = self.failure(torch.cat([balls.hidden, motion], -1)).unflatten(-1, (2, -1))
        green = torch.view_as_real(torch.as_tensor(seen[:, :, 1:, GREEN])).to(codes)
        return Failures(balls, codes, green)

    def evidence(self, balls: Balls, failures: Failures) -> torch.Tensor:
        """(scene, action, attempt, size): weighted messages, their weights, and a penalty."""
        same = (balls.sides[:, :, None] == failures.balls.sides[:, None])[..., None]
        hidden = torch.where(same, *failures.codes[:, None].unbind(3))
        hidden = hidden + self.candidate(balls.hidden).chunk(2, -1)[0][:, :, None]
        hidden = self.message((hidden + self.pair(_pairs(balls, failures))).relu_()).relu_()
        scores, penalty = self.gates(hidden).split(_HEADS, -1)
        weights = (6 * torch.tanh(scores / 6)).exp()
        weighted = hidden.unflatten(-1, (_HEADS, -1)) * weights[..., None]
        return torch.cat([weighted.flatten(-2), weights, nn.functional.softplus(penalty - 3)], -1)

    def corrections(self, balls: Balls, evidence: torch.Tensor) -> torch.Tensor:
        """What to add to the logits, for sums of evidence (scene, action, any, size)."""
        weighted, weights, penalty = evidence.split([self.pair.out_features, _HEADS, 1], -1)
        means = (weighted.unflatten(-1, (_HEADS, -1)) / (1 + weights[..., None])).flatten(-2)
        hidden = self.pooled(torch.cat([means, weights.log1p() / 2], -1))
        hidden = hidden + self.candidate(balls.hidden).chunk(2, -1)[1][:, :, None]
        return (self.correction(hidden.relu_()) - penalty)[..., 0]

    def path_loss(self, balls: Balls, seen: np.ndarray) -> torch.Tensor:
        """An auxiliary loss on the ball's and the green body's paths, which tell more than a label."""
        moves = _mirrored(_moves(seen)[..., : GREEN + 1], balls.sides.cpu().numpy()) / _UNIT
        truth = torch.view_as_real(torch.as_tensor(moves)).flatten(2).to(balls.hidden)
        return nn.functional.smooth_l1_loss(self.foresight(balls.hidden), truth, beta=0.1)


def _squash(distance: torch.Tensor, scale: float) -> torch.Tensor:
    return distance / (distance.abs() + scale)


def _moves(seen: np.ndarray) -> np.ndarray:
    return seen[..., : GRAY + 1] - seen[:, :, :1, : GRAY + 1]


def _mirrored(points: np.ndarray, sides: np.ndarray) -> np.ndarray:
    return points.real * sides[..., None, None] + 1j * points.imag


def _motion(seen: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """(scene, attempt, _MOTION), as if each attempt's ball stood left of the green body."""
    moves, ways = _mirrored(_moves(seen), sides), _mirrored(seen[..., TO_GOAL:], sides)
    axes = 1j * _mirrored(1j * seen[..., GREEN_AXIS:TO_GOAL], sides)
    points = np.concatenate([moves / _UNIT, axes, 2 * ways / (abs(ways) + 24)], -1)
    gaps = abs(ways)
    lengths = np.dstack([gaps[..., 0] / _UNIT, *np.moveaxis(np.log1p(gaps) / 2 - 1, -1, 0)])
    across = moves[..., GREEN].real

    # An attempt that repeats an earlier path of the green body probably did not touch it.
    green, closest = seen[..., GREEN], np.log1p(gaps[..., 1:, 0]).mean(-1)
    earlier = np.tri(seen.shape[1], k=-1, dtype=bool)
    apart = abs(green[:, :, None] - green[:, None]).mean(-1)
    novelty = np.log1p(np.where(earlier, apart, _UNIT).min(-1)) - 2
    best_before = np.where(earlier, closest[:, None], np.inf).min(-1)
    gain = np.where(earlier.any(-1), best_before - closest, 0)
    parts = [points.real, points.imag, lengths, across / (abs(across) + 4), novelty, gain, closest]
    return np.dstack([part.reshape(*seen.shape[:2], -1) for part in parts])


def _pairs(balls: Balls, failures: Failures) -> torch.Tensor:
    """(scene, action, attempt, _PAIR): a candidate's offsets from an attempt and its green path."""
    sides, placed = balls.sides[:, :, None, None], balls.placed[:, :, None]
    right, up, larger = (placed - failures.balls.placed[:, None]).split(1, -1)
    right = right * sides
    x, y = failures.green[:, None].unbind(-1)
    across, above = (x - placed[..., :1]) * sides, y - balls.heights[:, :, None]
    parts = [right / _UNIT, up / _UNIT, larger / 12, _squash(up, 20), _squash(larger, 3)]
    parts += [_squash(right, 3), _squash(right, 12)]
    parts += [2 / (1 + (right / 4) ** 2 + (up / 30) ** 2 + (larger / 5) ** 2)]
    parts += [2 / (1 + (right / 6) ** 2), 2 / (1 + (right**2 + up**2 + larger**2) / 64)]
    parts += [_squash(across, 20), _squash(above, 20)]
    return torch.cat([*parts, _squash(across.hypot(above) - placed[..., 2:], 20)], -1)
