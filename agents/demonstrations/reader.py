"""Opens a Minari dataset, checks it, and reads it an episode at a time."""

import hashlib
import importlib.util
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from gymnasium import spaces
from minari import MinariDataset

from agents.demonstrations import layout
from agents.demonstrations.checks import check_episode, first_nan
from agents.demonstrations.episode import Demonstration, reset_attributes
from agents.demonstrations.layout import EPISODES, FOLDER, FORMAT_VERSION, METADATA, VERSION_KEY
from envs.benchmark import SUCCESS_KEYS, success_of
from envs.core.errors import UserError
from envs.core.progress import counted, notify, progress
from envs.core.storage import file_digest, user_path

_ARROW_FORMATS = {"arrow": "Arrow", "parquet": "Parquet"}


class Demonstrations:
    """A sequence of episodes, each of which was checked on opening.

    Args:
        path: A dataset's folder, its `data` folder, or its id among Minari's local datasets.
        for_learning: Whether a NaN in an observation is refused, rather than warned of.
    """

    def __init__(self, path: str | os.PathLike[str], *, for_learning: bool = True) -> None:
        self.path, self._folder = _locate(user_path(path))
        with self._reading():
            self.metadata: dict[str, Any] = json.loads((self._folder / METADATA).read_bytes())
            self._check_metadata()
            self._dataset = dataset = MinariDataset(self._folder)
            self.env_spec, self.is_hdf5 = dataset.env_spec, dataset.storage.FORMAT == "hdf5"
            self._stored_spaces = dataset.observation_space, dataset.action_space
            self.observation_space, self.action_space = self._stored_spaces
            self.attributes: list[dict[str, Any]] = []
            self.lengths: list[int] = []
            self.returns: list[float] = []
            self.successes: list[bool | None] = []
            self._check_episodes(len(dataset), for_learning)

    def __len__(self) -> int:
        return len(self.attributes)

    def __iter__(self) -> Iterator[Demonstration]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Demonstration:
        index = range(len(self))[index]
        with self._reading(index):
            (demo,) = (self._loaded(stored) for stored in self._stored([index]))
        return demo

    def file(self) -> h5py.File:
        return h5py.File(self._folder / EPISODES, "r")

    def digest(self) -> str:
        if self.is_hdf5:
            return file_digest(self._folder / EPISODES)[:12]
        parts = map(file_digest, sorted(self._folder.glob("*/*")))
        return hashlib.sha256("".join(parts).encode()).hexdigest()[:12]

    def _check_metadata(self) -> None:
        if (version := self.metadata.get(VERSION_KEY, FORMAT_VERSION)) != FORMAT_VERSION:
            raise UserError(f"{self.path} has the newer format {version}. Upgrade physzoo.")
        # Without the spaces, Minari would import whatever the file names as its env.
        if not {"observation_space", "action_space"} <= set(self.metadata):
            raise UserError(f"{self.path} does not state its spaces. Save it again with Minari.")
        name = _ARROW_FORMATS.get(self.metadata["data_format"])
        if name and not importlib.util.find_spec("pyarrow"):
            raise UserError(
                f'{self.path} is in {name} format. To read it, run: pip install "minari[arrow]"'
            )
        if not self.metadata["total_episodes"]:
            raise UserError(f"{self.path} holds no episodes. Collect some.")

    def _check_episodes(self, count: int, for_learning: bool) -> None:
        if self.is_hdf5:
            self._read_keys(count)
        episodes, with_nan = self._stored(range(count)), []
        with progress("Checking episodes", count) as advance:
            for index in range(count):
                with self._reading(index):
                    demo = next(episodes)
                    check_episode(demo, self.observation_space, self.action_space)
                    if (step := first_nan(demo.observations, self.observation_space)) is not None:
                        with_nan.append(f"episode {index} at step {step}")
                    self._note(demo)
                advance()
        if with_nan:
            fault = f"{self.path} has NaN observations in {counted(len(with_nan), 'episode')}"
            fault += f", first in {with_nan[0]}."
            if for_learning:
                raise UserError(f"{fault} Replace them in a wrapper, and collect it again.")
            notify(f"Warning: {fault}")

    def _read_keys(self, count: int) -> None:
        with self.file() as file:
            if f"episode_{count}" in file:
                notify(f"Warning: {self.path} has more than the {count:,} episodes that it lists.")
            with self._reading(0):
                self.observation_space, self.action_space = (
                    layout.with_keys(space, file[f"episode_0/{field}"])
                    for space, field in zip(
                        self._stored_spaces, Demonstration._fields, strict=False
                    )
                )

    def _note(self, demo: Demonstration) -> None:
        if (demo.seed or 0) < 0:
            raise ValueError("its seed is negative")
        flags = {key: demo.infos[key] for key in SUCCESS_KEYS if key in demo.infos}
        last = {key: own[-1] for key, own in flags.items() if any(getattr(own, "shape", ())[:1])}
        self.attributes.append(demo.attributes)
        self.lengths.append(len(demo.rewards))
        self.returns.append(float(demo.rewards[:].sum()))
        self.successes.append(success_of(last))

    def _stored(self, indices: Iterable[int]) -> Iterator[Demonstration]:
        """Opens episodes in turn. An episode's arrays can be read until the next is asked for."""
        if self.is_hdf5:
            with self.file() as file:
                for index in indices:
                    if (group := file.get(f"episode_{index}")) is None:
                        raise ValueError("it is missing")
                    yield layout.episode_in(group, self._stored_spaces)
            return
        for index in indices:
            (own,) = self._dataset.storage.get_episodes([index])
            (about,) = self._dataset.storage.get_episode_metadata([index])
            attributes = reset_attributes(about.pop("seed", None), about.pop("options", None))
            fields = [own[name] for name in Demonstration._fields[:6]]
            yield Demonstration._make([*fields, about | attributes | {"id": index}])

    def _loaded(self, stored: Demonstration) -> Demonstration:
        return Demonstration(
            _loaded(stored.observations, self.observation_space),
            _loaded(stored.actions, self.action_space),
            stored.rewards[:].ravel(),
            stored.terminations[:].ravel(),
            stored.truncations[:].ravel(),
            _loaded_infos(stored.infos),
            stored.attributes,
        )

    @contextmanager
    def _reading(self, episode: int | None = None) -> Iterator[None]:
        try:
            yield
        except (UserError, MemoryError):
            raise
        except Exception as error:  # neither h5py nor Minari has a type for a damaged file
            what = "as a Minari dataset" if episode is None else f"at episode {episode}"
            kind = "" if type(error) is ValueError else f"{type(error).__name__}: "
            raise UserError(
                f"Cannot read {self.path} {what}: {kind}{error}. Copy or collect it again."
            ) from None


def _locate(path: Path) -> tuple[Path, Path]:
    """Finds the dataset, and the folder of its files. A path that exists wins over a Minari id."""
    advice = "Name the --out of `physzoo collect`, or import a file with `physzoo demos`."
    if not path.exists() and layout.MINARI_ID.fullmatch(name := path.as_posix()):
        if not (path := layout.minari_folder() / name).exists():
            raise UserError(
                f"{name} holds no dataset, here or in {layout.minari_folder()}. If it is one of "
                f"Minari's, run `minari download {name}`."
            )
    elif path.name in (METADATA, EPISODES) and path.is_file():
        path = path.parent
    folder = path / FOLDER if (path / FOLDER).is_dir() else path
    if (folder / METADATA).is_file():
        return path, folder
    if (folder / EPISODES).is_file():
        advice = f"It lacks {METADATA}, as those from before Minari 0.5 do. Get a newer copy."
    elif (path / "run.json").is_file():
        advice = "If its collection was interrupted, finish that with --resume."
    raise UserError(f"{path} holds no dataset. {advice}")


def _loaded(columns: Any, space: spaces.Space) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _loaded(columns[key], part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(_loaded, columns, space))
    return columns if space.shape is None else np.reshape(columns[:], (-1, *space.shape))


def _loaded_infos(infos: Any) -> Any:
    if isinstance(infos, Mapping):
        return {key: _loaded_infos(part) for key, part in infos.items()}
    return infos[()]
