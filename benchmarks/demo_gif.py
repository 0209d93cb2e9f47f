"""Makes docs/demo.gif, the README's picture, and docs/soft.gif. It needs the metaworld extra."""

import tempfile
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from PIL import Image, ImageSequence

from agents.control.experts.scripted import Scripted
from benchmarks.soft import NEWEST_IDS
from envs.phyre import load_task, rollout
from envs.phyre.data.catalog import published_solutions
from runners import evaluate

Film = list[np.ndarray]

_SIZE = 191  # of a tile in pixels, without its border
_FRAME_MS = 80
_MOVING, _PAUSED = 40, 6  # frames in the README's loop
_CLEAR = 255  # the palette's transparent entry


def main() -> None:
    _demo()
    films = [_video(env_id, "scripted")[:8000:_FRAME_MS] for env_id in NEWEST_IDS.values()]
    films = [film + film[-1:] * (8000 // _FRAME_MS - len(film)) for film in films]
    _save("soft.gif", [films[:4], films[4:8], films[8:]])


def _demo() -> None:
    """Meta-World's experts, the shipped Adroit policies, PHYRE's solutions and the soft scripts."""
    until_success = {"env_kwargs": {"terminate_on_success": True}}
    shirt = {"position": [0, 0.9, 0.9], "target": [0, 0.03, 0], "fovy": 42}
    cups = {"position": [0.45, 0.8, 1.4], "target": [0.34, 0.3, 0], "fovy": 42}
    robots = [
        _loop(_video("metaworld/DoorOpen-v0", "scripted", **until_success), 0.7),
        _loop(_video("adroit/Hammer-v1", "residual", pretrained=True)[:700], 0.5),
        _loop(_video("metaworld/Basketball-v0", "scripted", **until_success), 0.8),
        _loop(_video("adroit/Pen-v1", "residual", pretrained=True)[:600], 0.1),
    ]
    others = [
        _loop(_puzzle("00004:139"), 0),
        _loop(_close_up("soft/ShirtFold-v0", shirt), 0.3),
        _loop(_puzzle("00020:000"), 0),
        _loop(_close_up("soft/PourWater-v1", cups), 0.8),
    ]
    _save("demo.gif", [robots, others])


def _video(env_id: str, agent: str, **options: Any) -> Film:
    """One episode, with a frame for each millisecond, since videos differ in their rates."""
    frames = []
    with tempfile.TemporaryDirectory() as out:
        run = evaluate(env_id, agent, episodes=1, videos=1, workers=1, out=out, **options)
        with Image.open(run.path / run.episodes[0]["video"]) as video:
            for frame in ImageSequence.Iterator(video):
                frames += [np.array(frame.convert("RGB"))] * frame.info["duration"]
    return frames


def _close_up(env_id: str, camera: dict[str, Any]) -> Film:
    """The scripted expert, until just after it succeeds. The envs' own videos are from too far off."""
    env = gymnasium.make(env_id, obs_mode="image", cameras=[camera], image_size=2 * _SIZE)
    image, info = env.reset(seed=0)
    expert = Scripted(env.observation_space, env.action_space)
    expert.env = env
    expert.reset(seed=0, info=info)
    frames, successes, truncated = [image], 0, False
    while successes < 4 and not truncated:
        image, _, _, truncated, info = env.step(expert.act(image))
        frames.append(image)
        successes += info["is_success"]
    return frames


def _puzzle(task: str) -> Film:
    motion = rollout(task, published_solutions(load_task(task), 1)[0], stride=4)
    assert motion is not None
    return list(motion.images())


def _loop(film: Film, start: float) -> Film:
    """Fits a film to the loop. It starts that share of the way in, so the first frame shows action."""
    frames = [film[index] for index in np.linspace(0, len(film) - 1, _MOVING).round().astype(int)]
    frames, first = frames + film[-1:] * _PAUSED, round(start * _MOVING)
    return frames[first:] + frames[:first]


def _save(name: str, rows: list[list[Film]]) -> None:
    grids = [
        np.vstack([np.hstack([_tile(film[time]) for film in row]) for row in rows])
        for time in range(len(rows[0][0]))
    ]
    palette = Image.fromarray(np.vstack(grids[::5])).quantize(_CLEAR, Image.Quantize.FASTOCTREE, 1)
    frames = [
        Image.fromarray(grid).quantize(palette=palette, dither=Image.Dither.NONE) for grid in grids
    ]
    # A frame stores only what has changed. Older versions of Pillow do not see to that.
    unchanged = np.diff([np.array(frame) for frame in frames], axis=0) == 0
    for frame, same in zip(frames[1:], unchanged, strict=True):
        frame.paste(_CLEAR, mask=Image.fromarray(same))
    options: dict[str, Any] = {"transparency": _CLEAR, "disposal": 1, "optimize": False}
    path = Path(__file__).parents[1] / "docs" / name
    frames[0].save(
        path, save_all=True, append_images=frames[1:], duration=_FRAME_MS, loop=0, **options
    )


def _tile(frame: np.ndarray) -> np.ndarray:
    small = Image.fromarray(frame).resize((_SIZE, _SIZE), Image.Resampling.BOX)
    return np.pad(np.array(small), [(2, 2), (2, 2), (0, 0)], constant_values=192)


if __name__ == "__main__":
    main()
