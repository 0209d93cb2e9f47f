"""An env's cameras, images and recordings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from envs.core.errors import UserError, check_choice
from envs.soft.picture import Drawing
from pyflex._scene import Scene, check_image_size, checked_camera
from softgym.utils.visualization import save_numpy_as_gif

_SMOOTHED_UP_TO = 400  # pixels; a smaller image takes four rays for each


class Viewing:
    camera_name: str
    camera_params: dict[str, Any]
    recording = False
    _chosen_cameras: dict[str, Any]  # those that a script set, in order; they outlast the scene

    def _activate(self) -> Scene:
        raise NotImplementedError

    def update_camera(
        self, camera_name: str, camera_param: Mapping[str, Any] | None = None
    ) -> None:
        if camera_param is None:
            check_choice("camera", camera_name, self.camera_params)
        camera = checked_camera(
            self.camera_params[camera_name] if camera_param is None else camera_param
        )
        self._chosen_cameras.pop(camera_name, None)
        self.camera_params[camera_name] = self._chosen_cameras[camera_name] = camera
        self._activate().camera, self.camera_name = camera, camera_name

    def get_camera_params(self) -> tuple[np.ndarray, np.ndarray]:
        camera = self._activate().camera
        return camera["pos"], camera["angle"]

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        check_choice("render mode", mode, ["rgb_array"])
        camera = self._activate().camera
        return self.get_image(camera["width"], camera["height"])

    def get_image(self, width: int = 720, height: int = 720) -> np.ndarray:
        return self._image(self._activate().drawing(), width, height)

    def start_record(self) -> None:
        self.video_frames: list[np.ndarray] = []
        self.recording = True

    def end_record(self, video_path: str | None = None, **kwargs: Any) -> None:
        if not self.recording:
            raise UserError("Nothing is being recorded. Call start_record() first.")
        if video_path is not None:
            save_numpy_as_gif(np.array(self.video_frames), video_path, **kwargs)
        self.recording = False
        del self.video_frames

    def _image(self, drawing: Drawing, width: int, height: int) -> np.ndarray:
        """The camera's view, stretched to that size."""
        check_image_size(width, height)
        scene, samples = self._activate(), 2 if max(width, height) <= _SMOOTHED_UP_TO else 1
        across = max(round(height * scene.camera["width"] / scene.camera["height"]), 1)
        check_image_size(across, height)
        image = scene.picture(across, height, samples).image(drawing)
        if across == width:
            return image
        return np.array(Image.fromarray(image).resize((width, height)))

    def _record(self) -> None:
        if self.recording:
            self.video_frames.append(self.render())


def checked_cameras(cameras: Any) -> dict[str, Any]:
    if not isinstance(cameras, Mapping):
        raise UserError(f"camera_params is a dict of cameras by name, not {cameras!r}.")
    return {name: checked_camera(camera) for name, camera in cameras.items()}
