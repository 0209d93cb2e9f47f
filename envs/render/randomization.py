"""Domain randomisation. All that an episode draws follows from one number."""

import copy
import functools
from typing import Any

import numpy as np

from envs.core.errors import UserError, check_choice
from envs.core.keywords import listed
from envs.render.optics import View
from envs.render.scene import Lighting, Scene, Sheet

ASPECTS = ("colors", "lighting", "camera", "dynamics")
_TINT = 0.25  # the most by which a channel changes
_LIGHT_TURN, _BRIGHTNESS, _WARMTH = 0.35, 0.3, 0.1  # radians about each axis, and shares
_SHIFT, _TURN, _ZOOM = 0.04, 0.04, 0.05  # a share of the distance, radians, and a share
_DYNAMICS = 1.5  # the largest factor, and the inverse of the smallest


class Randomization:
    """Each aspect has its own stream of numbers, so that adding one changes no other."""

    def __init__(self, aspects: Any) -> None:
        aspects = () if aspects is None else listed(aspects)
        if not isinstance(aspects, list | tuple | set):
            raise UserError(f'Give randomize as a list, such as ["colors"], not {aspects!r}.')
        for aspect in aspects:
            check_choice("aspect to randomize", aspect, ASPECTS)
        self.aspects = frozenset(aspects)
        self.draw(0)

    def draw(self, seed: int) -> None:
        self.seed = seed
        self._lighting: tuple[Lighting, Lighting] | None = None  # the last one given, and made
        self._waves = self._stream("colors").normal(0, 20, (6, 3)) if self.aspects else None

    def draw_beside(self, random: np.random.Generator) -> None:
        """Draws from a copy of `random`, so that a seed places objects as it does unrandomised."""
        if self.aspects:
            self.draw(int(copy.deepcopy(random).integers(2**52)))

    def factors(self, *counts: int) -> list[np.ndarray]:
        """An array of each length in `counts`, with factors by which to scale physical parameters."""
        random = self._stream("dynamics")
        return [_DYNAMICS ** random.uniform(-1, 1, count) for count in counts]

    def scene(self, scene: Scene) -> Scene:
        if "colors" in self.aspects:
            shapes, soft = scene.shapes.view(np.uint8).copy().view(scene.shapes.dtype), scene.soft
            shapes["color"] = self._tinted(shapes["color"], shapes["label"], shapes["texture"])
            if isinstance(soft, Sheet):
                front, back = self._tinted(np.array([soft.front, soft.back]))
                soft = soft._replace(front=front, back=back)
            elif soft:
                soft = soft._replace(color=self._tinted(np.array([soft.color]))[0])
            scene = scene._replace(shapes=shapes, soft=soft)
        if "lighting" in self.aspects:
            if not self._lighting or self._lighting[0] is not scene.lighting:
                self._lighting = scene.lighting, self._relit(scene.lighting)
            scene = scene._replace(lighting=self._lighting[1])
        return scene

    def view(self, view: View, distance: float, name: str) -> View:
        """Jitters a view. `distance` is to the camera's target, and each `name` has its own draw."""
        if "camera" not in self.aspects:
            return view
        shift, rotation, zoom = _jitter(self.seed, name)
        axes = np.array(view[1:4])
        pose = np.vstack([view.origin + distance * shift @ axes, rotation @ axes]).tolist()
        lens = (zoom * np.array([view.first, view.pitch])).tolist()
        return View(*map(tuple, pose + lens), *view[6:])  # type: ignore[arg-type, call-arg]

    def _stream(self, aspect: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, ASPECTS.index(aspect)])

    def _tinted(self, colors: np.ndarray, label: Any = 0, texture: Any = 0) -> np.ndarray:
        """The tint is a random function of a shape's look, so the parts of one thing still match."""
        waves: Any = self._waves
        phases = (colors[:, :, None] * waves[:3]).sum(1) + waves[3]
        phases += np.outer(label, waves[4]) + np.outer(texture, waves[5])
        return 1 - abs(1 - abs(colors + _TINT * np.sin(phases)))  # mirrored at 0 and 1

    def _relit(self, lighting: Lighting) -> Lighting:
        random, lamps = self._stream("lighting"), lighting.lamps.copy()
        rotation = _rotation(random.uniform(-_LIGHT_TURN, _LIGHT_TURN, 3))
        gains = 1 + random.uniform(-_BRIGHTNESS, _BRIGHTNESS, (len(lamps) + 2, 1))
        gains = gains * (1 + random.uniform(-_WARMTH, _WARMTH, (len(gains), 3)))
        lamps["back"], lamps["position"] = lamps["back"] @ rotation, lamps["position"] @ rotation
        lamps["diffuse"] *= gains[2:]
        ambient, headlight = map(
            tuple, (gains[:2] * (lighting.ambient, lighting.headlight)).tolist()
        )
        return lighting._replace(ambient=ambient, headlight=headlight, lamps=lamps)


@functools.lru_cache(64)
def _jitter(seed: int, name: str) -> tuple[np.ndarray, np.ndarray, float]:
    random = np.random.default_rng([seed, ASPECTS.index("camera"), *name.encode()])
    shift, turn = random.uniform(-_SHIFT, _SHIFT, 3), random.uniform(-_TURN, _TURN, 3)
    return shift, _rotation(turn), 1 + random.uniform(-_ZOOM, _ZOOM)


def _rotation(turn: np.ndarray) -> np.ndarray:
    from scipy.spatial.transform import Rotation  # slow to import, and few envs randomise

    return Rotation.from_rotvec(turn).as_matrix()
