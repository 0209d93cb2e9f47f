"""The expert policies that DAPG's authors published (Rajeswaran et al. 2018)."""

import io
import itertools
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from envs.core.errors import UserError
from envs.core.pickles import read_pickles

_MAX_BYTES = 64 << 20


class DapgPolicy:
    """A tanh network over the state observation. It plays its mean action."""

    def __init__(self, path: Path) -> None:
        if path.stat().st_size > _MAX_BYTES:
            raise UserError(f"{path} is over {_MAX_BYTES >> 20} MB, so it is no DAPG policy.")
        try:
            (policy,) = itertools.islice(read_pickles(path, _STAND_INS), 2)
            network = policy.model
            layers = [
                layer._parameters for layer in network._modules["fc_layers"]._modules.values()
            ]
            self._layers = [(np.array(own["weight"]), np.array(own["bias"])) for own in layers]
            self._in_shift, self._in_scale, self._out_shift, self._out_scale = (
                np.array(getattr(network, name))
                for name in ("in_shift", "in_scale", "out_shift", "out_scale")
            )
            self.sizes = len(self._in_shift), len(self(self._in_shift))
        except UserError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError):
            raise UserError(f"{path} is not a DAPG policy, such as door-v0.pickle.") from None

    def __call__(self, state: np.ndarray) -> np.ndarray:
        values = (state - self._in_shift) / (self._in_scale + 1e-8)
        for weight, bias in self._layers[:-1]:
            values = np.tanh(weight @ values + bias)
        weight, bias = self._layers[-1]
        return (weight @ values + bias) * self._out_scale + self._out_shift


class _Attributes:
    """Stands in for any of the pickled policy's classes, and only holds its attributes."""


def _storage(content: bytes) -> Any:
    import torch  # a scripted expert does without it

    with warnings.catch_warnings(action="ignore"):  # that such storages are old
        stored = torch.load(io.BytesIO(content), weights_only=True)
        return torch.tensor(stored.tolist())


_STAND_INS = {
    "builtins.getattr": lambda *_: None,
    "builtins.set": set,
    "mjrl.policies.gaussian_mlp.MLP": _Attributes,
    "mjrl.utils.fc_network.FCNetwork": _Attributes,
    "torch._C._VariableFunctions": None,
    "torch._utils._rebuild_parameter": lambda values, *_: values,
    "torch._utils._rebuild_tensor_v2": lambda storage, start, shape, strides, *_: (
        storage.as_strided(shape, strides, start).numpy()
    ),
    "torch.nn.backends.thnn._get_thnn_function_backend": lambda: None,
    "torch.nn.modules.container.ModuleList": _Attributes,
    "torch.nn.modules.linear.Linear": _Attributes,
    "torch.storage._load_from_bytes": _storage,
}
