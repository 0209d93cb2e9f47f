"""What the agents with a torch network share: the training loop, the device, and the files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import nn

from agents.base import RESUME_PREFIX, Agent, OnProgress, TrainingData
from agents.soap import Soap
from agents.tensors import WEIGHTS, load_arrays, save_arrays
from envs.core.errors import UserError, check_choice, check_number

RESUME = f"{RESUME_PREFIX}.safetensors"
_WARM_UP = 100  # steps
_OPTIMIZERS = {"soap": Soap, "adam": torch.optim.AdamW}


class NetworkAgent(Agent):
    """The base class for an agent that trains a torch network by minimising a loss.

    An interrupted training resumes exactly, and the weights are stored in half precision. A
    subclass declares the settings below as dataclass fields.

    Args:
        optimizer: `soap` for SOAP (Vyas et al. 2024), or `adam` for Adam with decoupled weight
            decay. The other settings are tuned for `soap`.
        learning_rate: The peak learning rate. The rate rises over the first 100 steps, and falls to
            zero over the last two thirds of the training.
        weight_decay: The decoupled weight decay, from 0 to 1. It applies to weight matrices, and
            not to biases or gains.
        device: The torch device, such as `cpu` or `cuda`. `auto` uses CUDA if it is available. Only
            the CPU is tested.
    """

    fits_in_seconds: ClassVar[bool] = False
    optimizer: str
    learning_rate: float
    weight_decay: float
    device: str

    def adopt(self, network: nn.Module) -> None:
        check_choice("optimizer", self.optimizer, _OPTIMIZERS)
        check_number("learning_rate", self.learning_rate, 0, 1)
        check_number("weight_decay", self.weight_decay, 0, 1)
        self.network = network.to(find_device(self.device)).eval()
        self._optimizer: torch.optim.Optimizer | None = None  # while fitting
        self._resumed: dict[str, np.ndarray] = {}

    def gather(self, data: TrainingData) -> None:
        # Called before the training, to load or make the data that `losses_at` draws from.
        raise NotImplementedError

    def losses_at(self, step: int, random: np.random.Generator) -> dict[str, torch.Tensor]:
        # The losses of one training step. All are logged, and the entry `loss` is minimised.
        raise NotImplementedError

    def release(self) -> None:
        pass  # called after the training, to free what `gather` made

    def training_state(self) -> dict[str, np.ndarray]:
        # Any further arrays that a resumed training needs. `gather` finds them in `_resumed`.
        return {}

    @contextmanager
    def training_mode(self) -> Iterator[None]:
        self.network.train()
        yield
        self.network.eval()

    def fit(self, data: TrainingData, on_progress: OnProgress) -> None:
        steps = required_steps(data)
        self._optimizer = optimizer = self._new_optimizer()
        if self._resumed:
            self.network.load_state_dict(tensors_under("network/", self._resumed))
            self._restore(optimizer)
        with torch_threads(data.threads):
            self.gather(data)
            for step in range(data.start, steps):
                # Seeded by the step, so that a resumed run draws what an unbroken one does.
                losses = self.losses_at(step, np.random.default_rng([data.seed, step]))
                losses["loss"].backward()
                schedule = min((step + 1) / _WARM_UP, 1, 1.5 * (1 - step / steps))
                for group in optimizer.param_groups:
                    group["lr"] = self.learning_rate * schedule
                optimizer.step()
                optimizer.zero_grad()
                on_progress(step + 1, {name: value.item() for name, value in losses.items()})
        self._optimizer, self._resumed = None, {}
        self.release()
        self.network.load_state_dict(self._as_stored())  # to play exactly as its checkpoint will

    def save(self, folder: Path) -> None:
        save_arrays(folder / WEIGHTS, arrays_under("", self._as_stored()))
        if self._optimizer:
            state = arrays_under("network/", self.network.state_dict())
            for name, weight in self.network.named_parameters():
                state |= arrays_under(f"optimizer/{name}/", self._optimizer.state.get(weight, {}))
            save_arrays(folder / RESUME, state | self.training_state())

    def load(self, folder: Path) -> None:
        load_weights(self.network, tensors_under("", load_arrays(folder / WEIGHTS)), folder)
        self._resumed = load_arrays(folder / RESUME) if (folder / RESUME).exists() else {}

    def _new_optimizer(self) -> torch.optim.Optimizer:
        """Biases and gains do not decay."""
        weights = list(self.network.parameters())
        groups = [
            {"params": [w for w in weights if w.ndim > 1], "weight_decay": self.weight_decay},
            {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0.0},
        ]
        return _OPTIMIZERS[self.optimizer](groups)

    def _restore(self, optimizer: torch.optim.Optimizer) -> None:
        for name, weight in self.network.named_parameters():
            if state := tensors_under(f"optimizer/{name}/", self._resumed):
                if "step" not in state:  # release 0.1 stored one count for all weights
                    state["step"] = torch.tensor(self._resumed["optimizer/steps"])
                optimizer.state[weight] = state
        optimizer.load_state_dict(optimizer.state_dict())  # which moves it to the weights' device

    def _as_stored(self) -> dict[str, torch.Tensor]:
        """Halves the weights' precision, but not the statistics': a mean may dwarf its spread."""
        halved = {name: weight.detach().half() for name, weight in self.network.named_parameters()}
        return {**self.network.state_dict(), **halved}


def required_steps(data: TrainingData) -> int:
    if data.steps is None:
        raise UserError("Say how many steps to train for, with --steps.")
    return data.steps


def load_weights(network: nn.Module, weights: Mapping[str, torch.Tensor], folder: Path) -> None:
    try:
        network.load_state_dict(weights)
    except RuntimeError:
        raise UserError(
            f"The weights in {folder} are for a network of another size. "
            "Leave out the agent keywords that change it."
        ) from None


def fits(network: nn.Module, weights: Mapping[str, torch.Tensor | np.ndarray]) -> bool:
    """Whether the weights have the network's names and shapes."""
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    return shapes == {name: tuple(weight.shape) for name, weight in weights.items()}


def arrays_under(prefix: str, tensors: Mapping[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {prefix + name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def tensors_under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {
        k.removeprefix(prefix): torch.tensor(v) for k, v in arrays.items() if k.startswith(prefix)
    }


def find_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError):
        raise UserError(f"The device {name!r} is not available here. Use auto or cpu.") from None


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    users_count = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(users_count)
