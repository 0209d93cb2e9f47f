"""Where a dataset lies, and how an episode is laid out in its HDF5 file."""

import io
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from gymnasium import spaces
from minari.dataset.minari_storage import is_image_space
from PIL import Image

from agents.demonstrations.episode import Demonstration
from envs.core.storage import user_path

VERSION_KEY, FORMAT_VERSION = "physzoo_format_version", 1
FOLDER, METADATA, EPISODES = "data", "metadata.json", "main_data.hdf5"
MINARI_ID = re.compile(r"([\w-][\w/-]*[\w-]/)?[\w-]+-v\d+")

_TRUE_KEY = "key"  # an attribute, in JSON, of a node whose name is not its key
_NOT_IN_A_NAME = re.compile(r"[/\x00\ud800-\udfff]|%(?=[0-9A-F]{2})|\A\.\Z")
_EMPTY_NAME = "%FF"  # which is the escape of no character
_COMPRESSED_FROM = 4096  # bytes; a smaller array gains less than its index costs
_CHUNK = 2**18  # bytes


def minari_folder() -> Path:
    """Minari's own function for this would create the folder."""
    return user_path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets"))


def name_of(key: Any) -> str:
    """The HDF5 name of a key. What HDF5 would read as a path, or refuse, is escaped as in a URL."""

    def escape(found: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in found[0].encode(errors="surrogatepass"))

    return _NOT_IN_A_NAME.sub(escape, str(key)) or _EMPTY_NAME


def with_names(space: spaces.Space) -> spaces.Space:
    """The space to store: its keys become HDF5 names, since Minari looks them up in the file."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(name_of(key), with_names(part)) for key, part in space.items()])
    return spaces.Tuple(map(with_names, space)) if isinstance(space, spaces.Tuple) else space


def with_keys(space: spaces.Space, node: Any) -> spaces.Space:
    """Undoes `with_names`, given the HDF5 node that holds the values of that space."""
    if isinstance(space, spaces.Dict):
        parts = ((name, part, node[name]) for name, part in space.items())
        return spaces.Dict({_key_of(name, own): with_keys(part, own) for name, part, own in parts})
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(with_keys(part, node[f"_index_{i}"]) for i, part in enumerate(space))
    return space


def write_episode(group: h5py.Group, demo: Demonstration) -> None:
    fields = demo._asdict()
    group.attrs.update(fields.pop("attributes") | {"total_steps": len(demo.rewards)})
    _write_fields(group, fields)


def episode_in(group: h5py.Group, own_spaces: tuple[spaces.Space, spaces.Space]) -> Demonstration:
    """Opens an episode, whose arrays stay in the file until they are indexed.

    `own_spaces` are the observation and action spaces as stored, with HDF5 names as their keys.
    """
    observation_space, action_space = own_spaces
    attributes = dict(group.attrs)
    if str(attributes.get("seed", 0)) == "None":  # as older versions of Minari wrote it
        del attributes["seed"]
    return Demonstration(
        _columns(_child(group, "observations"), observation_space),
        _columns(_child(group, "actions"), action_space),
        _child(group, "rewards"),
        _child(group, "terminations"),
        _child(group, "truncations"),
        _infos(group.get("infos", {})),
        attributes,
    )


class _JpegColumn:
    """Decodes images that are stored as JPEG, which is Minari's default."""

    dtype = np.dtype(np.uint8)

    def __init__(self, stored: h5py.Dataset, shape: tuple[int, ...]) -> None:
        self._stored, self.shape = stored, (len(stored), *shape)

    def __getitem__(self, rows: Any) -> np.ndarray:
        return np.stack([self._decoded(content) for content in self._stored[rows]])

    def _decoded(self, content: np.ndarray) -> np.ndarray:
        image = Image.open(io.BytesIO(content.tobytes()), formats=["JPEG"])
        if image.size != self.shape[2:0:-1]:
            raise ValueError(f"an image is {image.width} by {image.height}, unlike its space")
        return np.asarray(image).reshape(self.shape[1:])


def _columns(node: Any, space: spaces.Space) -> Any:
    if isinstance(space, spaces.Dict):
        # Minari stores the key `a/b` as a group within a group, which this finds too.
        parts = ((name, part, _child(node, name)) for name, part in space.items())
        return {_key_of(name, own): _columns(own, part) for name, part, own in parts}
    if isinstance(space, spaces.Tuple):
        return tuple(_columns(_child(node, f"_index_{i}"), part) for i, part in enumerate(space))
    if isinstance(space, spaces.Text):
        return list(node.asstr()[()])
    # By its shape, since older datasets do not say whether they are JPEG.
    if isinstance(space, spaces.Box) and node.ndim <= 2 and is_image_space(space):
        return _JpegColumn(node, space.shape)
    return node


def _infos(group: Any) -> dict[str, Any]:
    return {
        _key_of(name, node): _infos(node) if isinstance(node, h5py.Group) else node
        for name, node in group.items()
    }


def _child(group: Any, name: str) -> Any:
    if not isinstance(group, h5py.Group) or (node := group.get(name)) is None:
        raise ValueError(f"it has no {name}")
    return node


def _key_of(name: str, node: Any) -> Any:
    return json.loads(node.attrs[_TRUE_KEY]) if _TRUE_KEY in node.attrs else name


def _write_fields(group: h5py.Group, fields: Mapping[Any, Any]) -> None:
    for key, value in fields.items():
        name = name_of(key)
        if isinstance(value, tuple):
            value = {f"_index_{index}": part for index, part in enumerate(value)}
        if isinstance(value, Mapping):
            _write_fields(group.create_group(name), value)
        else:
            _write_array(group, name, np.asarray(value))
        if name != key:
            group[name].attrs[_TRUE_KEY] = json.dumps(key)


def _write_array(group: h5py.Group, name: str, array: np.ndarray) -> None:
    if array.dtype.kind in "UO":
        texts = np.vectorize(_storable, otypes=[object])(array)
        group.create_dataset(name, data=texts, dtype=h5py.string_dtype())
    elif array.nbytes >= _COMPRESSED_FROM:
        rows = max(min(len(array), _CHUNK // array[0].nbytes), 1)
        group.create_dataset(name, data=array, chunks=(rows, *array.shape[1:]), compression="gzip")
    else:
        group.create_dataset(name, data=array)


def _storable(text: Any) -> bytes:
    """HDF5's strings are UTF-8 with no NUL."""
    content = text if isinstance(text, bytes) else str(text).encode(errors="backslashreplace")
    return content.replace(b"\0", rb"\x00")
