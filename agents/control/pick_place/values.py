"""The value of each move, from the image as it looks from that move's pick and along its direction.

The network sees the floor from above, turned so that the move goes straight ahead. What it learns of
one place and direction therefore holds for all of them.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

# What a move may be, besides its pick and its direction: a distance and a height, in metres.
CARRIES = np.array(
    [(0.04, 0), (0.1, 0), (0.18, 0), (0.3, 0), (0.1, 0.1), (0.2, 0.1), (0.3, 0.1), (0.3, 0.25)]
)
SIDE = 24  # pixels of a patch
CONTEXT = 3 + len(CARRIES)
_BEHIND, _AHEAD, _BESIDE = 0.65, 0.3, 0.5  # m that a patch covers
_FOVEA = 0.1  # m from the pick, beyond which a patch's pixels grow with their distance
_METRES = 0.2  # the usual size of a coordinate
_LEVELS = 48  # the usual difference of a colour from the floor's


class Moves(NamedTuple):
    picks: np.ndarray  # (count, 2): x and z on the floor
    angles: np.ndarray  # from x toward z

    @property
    def directions(self) -> np.ndarray:
        return np.stack([np.cos(self.angles), np.sin(self.angles)], 1)


class MoveValues(nn.Module):
    floor_to_image: torch.Tensor  # a homography, to right and down within ±1

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.register_buffer("floor_to_image", torch.eye(3))
        self.encoder = nn.Sequential(
            *(nn.Conv2d(3, channels // 2, 4, 2, 1), nn.ReLU(inplace=True)),
            *(nn.Conv2d(channels // 2, channels, 4, 2, 1), nn.ReLU(inplace=True)),
            *(nn.Conv2d(channels, channels, 3), nn.ReLU(inplace=True), nn.Flatten()),
            nn.Linear(channels * (SIDE // 4 - 2) ** 2, width),
        )
        self.context = nn.Linear(CONTEXT, width)
        self.head = nn.Sequential(
            nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, len(CARRIES))
        )

    def calibrate(self, camera: dict[str, np.ndarray], side: int) -> None:
        """Stores the camera, given its entry of the env's `calibration()` and the image's side."""
        to_pixels = camera["intrinsics"] @ np.linalg.inv(camera["camera_to_world"])[:3, [0, 2, 3]]
        to_unit = np.array([[2, 0, 1 - side], [0, 2, 1 - side], [0, 0, side]]) / side
        self.floor_to_image.copy_(torch.as_tensor(to_unit @ to_pixels))

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return _projected(points, self.floor_to_image.cpu().numpy())

    def to_floor(self, points: np.ndarray) -> np.ndarray:
        return _projected(points, np.linalg.inv(self.floor_to_image.cpu().numpy()))

    def patches(self, foreground: np.ndarray, moves: Moves) -> torch.Tensor:
        """Samples each move's view of the foreground image. Its rows go along the move."""
        ahead = moves.directions
        frames = np.zeros((len(ahead), 3, 3))
        frames[:, :2] = np.stack([ahead, ahead[:, ::-1] * (-1, 1), moves.picks], 2)
        frames[:, 2, 2] = 1
        matrix = self.floor_to_image
        places = matrix @ matrix.new_tensor(frames) @ _GRID.to(matrix)
        grid = (places[:, :2] / places[:, 2:].clamp(min=1e-3)).mT
        image = matrix.new_tensor(foreground).permute(2, 0, 1)
        sampled = nn.functional.grid_sample(image[None], grid[None], align_corners=False)
        return sampled[0].transpose(0, 1).unflatten(2, (SIDE, SIDE))

    def forward(self, patches: torch.Tensor, context: np.ndarray) -> torch.Tensor:
        """A value for each move and each of `CARRIES`."""
        seen = self.encoder(patches.contiguous(memory_format=torch.channels_last) / _LEVELS)
        return self.head(seen + self.context(seen.new_tensor(context)))


def context_of(moves: Moves) -> np.ndarray:
    """Describes where each move begins and ends, since the picker cannot leave its workspace."""
    picks, ahead = moves.picks, moves.directions
    ends = picks[:, None] + CARRIES[:, :1] * ahead[:, None]
    along, aside = (picks * ahead).sum(1), (picks * ahead[:, ::-1] * (-1, 1)).sum(1)
    return np.column_stack([along, abs(aside), abs(picks).max(1), abs(ends).max(2)]) / _METRES - 1


def _projected(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    scaled = points @ homography[:, :2].T + homography[:, 2]
    return scaled[:, :2] / scaled[:, 2:]


def _foveated(low: float, high: float) -> torch.Tensor:
    start, end = math.asinh(low / _FOVEA), math.asinh(high / _FOVEA)
    return _FOVEA * torch.linspace(start, end, SIDE).sinh()


_GRID = torch.cartesian_prod(
    _foveated(-_BEHIND, _AHEAD), _foveated(-_BESIDE, _BESIDE), torch.ones(1)
).T
