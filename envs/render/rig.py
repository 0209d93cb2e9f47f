"""An env's cameras, and the entries of an observation that they give."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from envs.core.errors import UserError, check_choice
from envs.render.cameras import Mounts, chosen_cameras, image_shape
from envs.render.optics import View, view_of
from envs.render.randomization import Randomization
from envs.render.renderer import FAR, Renderer
from envs.render.scene import GOAL, OBJECT, Camera, Scene

PICTURE_MODES = ("pixels", "image")


def check_layers(obs_mode: str, depth: Any, mask: Any) -> None:
    check_choice("value of depth", depth, (True, False))
    check_choice("value of mask", mask, (True, False))
    if (depth or mask) and obs_mode != "pixels":
        raise UserError("depth and mask come with the image, in a Dict. Use obs_mode=pixels.")


class CameraRig:
    """One camera gives `pixels`, `depth` and `mask`. Several give `pixels_<name>` and so on."""

    def __init__(
        self,
        mounts: Mounts,
        randomization: Randomization,
        cameras: Any,
        image_size: Any,
        depth: bool = False,
        mask: bool = False,
        mask_type: type = np.uint8,
    ) -> None:
        self.size = image_shape(image_size)
        self.cameras = chosen_cameras(cameras, mounts, self.size)
        self.suffixes = {name: f"_{name}" if len(self.cameras) > 1 else "" for name in self.cameras}
        self.has_layers = depth or mask
        self._to_z_up, self._randomization = mounts.to_z_up, randomization
        self._depth, self._mask, self._mask_type = depth, mask, mask_type
        self._views: dict[str, tuple[tuple[Camera, int], View]] = {}

    def view(self, name: str) -> View:
        camera = self.cameras[name]()
        key = camera, self._randomization.seed
        if name not in self._views or self._views[name][0] != key:
            view, distance = view_of(camera, *self.size), math.dist(camera.position, camera.target)
            self._views[name] = key, self._randomization.view(view, distance, name)
        return self._views[name][1]

    def observe(self, scene: Scene) -> dict[str, np.ndarray]:
        seen = {}
        for name, suffix in self.suffixes.items():
            renderer = self._renderers[name]
            seen["pixels" + suffix] = renderer.image(scene, self.view(name))
            if self._depth:
                seen["depth" + suffix] = renderer.depth()
            if self._mask:
                seen["mask" + suffix] = renderer.mask(OBJECT).astype(self._mask_type)
        return seen

    def blank(self) -> dict[str, np.ndarray]:
        """Zeros in the form that `observe` gives, for making the space before the first reset."""
        layers = {"pixels": np.zeros((*self.size, 3), np.uint8)}
        if self._depth:
            layers["depth"] = np.zeros(self.size, np.float32)
        if self._mask:
            layers["mask"] = np.zeros(self.size, self._mask_type)
        return {key + end: layer for end in self.suffixes.values() for key, layer in layers.items()}

    def calibration(self) -> dict[str, dict[str, np.ndarray]]:
        matrices = {}
        for name in self.cameras:
            view, pose = self.view(name), np.eye(4)
            (fy, fx), (top, left) = 1 / np.array(view.pitch), view.first
            intrinsics = np.array([[fx, 0, -left * fx], [0, fy, -top * fy], [0, 0, 1]])
            pose[:3] = self._to_z_up.T @ np.transpose([*view[1:4], view.origin])
            matrices[name] = {"intrinsics": intrinsics, "camera_to_world": pose}
        return matrices

    @cached_property
    def _renderers(self) -> dict[str, Renderer]:
        return {name: Renderer(*self.size) for name in self.cameras}


def bare_image(images: Mapping[str, np.ndarray]) -> np.ndarray:
    """The one image, or several images joined by channel in their order."""
    return (
        np.concatenate(list(images.values()), 2) if len(images) > 1 else next(iter(images.values()))
    )


def space_of(observation: Any, highest_label: int = GOAL, key: str = "") -> spaces.Space:
    if isinstance(observation, Mapping):
        return spaces.Dict({k: space_of(part, highest_label, k) for k, part in observation.items()})
    usual = (0, 255) if observation.dtype == np.uint8 else (-np.inf, np.inf)
    low, high = {"depth": (0, FAR), "mask": (0, highest_label)}.get(key.partition("_")[0], usual)
    return spaces.Box(low, high, observation.shape, observation.dtype.type)
