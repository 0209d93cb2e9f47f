"""SOAP (Vyas et al. 2024): Adam in the eigenbasis of each weight matrix's gradient statistics.

Small networks on a CPU reach the same loss as with Adam in a fraction of the time.
"""

from collections.abc import Mapping

import torch
from torch import nn

_MOMENTUM, _MEMORY = 0.95, 0.99
_OBSERVE_EVERY, _TURN_EVERY = 4, 40  # steps between updates of the statistics, and of the bases
_MAX_SIDE = 600  # a longer side of a matrix keeps Adam's own basis


class Soap:
    """`state` is flat, so that it can be stored as it is."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self._weights, self._weight_decay = dict(network.named_parameters()), weight_decay
        self.state = {"steps": torch.zeros((), dtype=torch.int64)}
        for name, weight in self._weights.items():
            matrix = weight.detach().view(len(weight), -1)
            self.state[f"{name}/mean"] = torch.zeros_like(matrix)
            self.state[f"{name}/square"] = torch.zeros_like(matrix)
            for side, size in enumerate(matrix.shape):
                if weight.ndim > 1 and 1 < size <= _MAX_SIDE:
                    self.state[f"{name}/statistics{side}"] = matrix.new_zeros(size, size)
                    self.state[f"{name}/basis{side}"] = torch.eye(size, device=weight.device)

    def restore(self, state: Mapping[str, torch.Tensor]) -> None:
        for key, tensor in self.state.items():
            tensor.copy_(state[key])

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Applies and clears the gradients."""
        steps = int(self.state["steps"].add_(1))
        correction = (1 - _MEMORY**steps) ** 0.5 / (1 - _MOMENTUM**steps)
        for name, weight in self._weights.items():
            if weight.grad is None:
                continue
            gradient, weight.grad = weight.grad.reshape(len(weight), -1), None
            mean, square = self.state[f"{name}/mean"], self.state[f"{name}/square"]
            if steps % _OBSERVE_EVERY == 1:
                self._observe(name, gradient, turn=steps % _TURN_EVERY == 1)
            turned = self._rotate(name, gradient)
            mean.lerp_(turned, 1 - _MOMENTUM)
            square.lerp_(turned.square(), 1 - _MEMORY)
            update = self._rotate(name, mean / square.add(1e-16).sqrt_(), back=True)
            if weight.ndim > 1:
                weight.mul_(1 - rate * self._weight_decay)
            weight.sub_(update.view_as(weight), alpha=rate * correction)

    def _rotate(self, name: str, matrix: torch.Tensor, *, back: bool = False) -> torch.Tensor:
        if (left := self.state.get(f"{name}/basis0")) is not None:
            matrix = (left if back else left.T) @ matrix
        if (right := self.state.get(f"{name}/basis1")) is not None:
            matrix = matrix @ (right.T if back else right)
        return matrix

    def _observe(self, name: str, gradient: torch.Tensor, *, turn: bool) -> None:
        for side in (0, 1):
            if (statistics := self.state.get(f"{name}/statistics{side}")) is None:
                continue
            rows = gradient.transpose(0, side)
            statistics.lerp_(rows @ rows.T, 1 - _MEMORY**_OBSERVE_EVERY)
            if turn:
                basis = self.state[f"{name}/basis{side}"]
                # The ridge keeps the eigensolver out of denormal numbers, which are slow.
                scaled = statistics / (statistics.trace() + 1e-30) + 1e-8 * torch.eye(
                    len(basis), device=basis.device
                )
                eigenvectors = torch.linalg.eigh(scaled)[1]
                change = eigenvectors.T @ basis
                for moment, carried in (("mean", change), ("square", change.square())):
                    view = self.state[f"{name}/{moment}"].transpose(0, side)
                    view.copy_(carried @ view)
                basis.copy_(eigenvectors)
