"""Auxiliary losses, in which the image encoder predicts colour, depth and masks."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from agents.control.imitation.examples import Examples
from agents.control.imitation.keypoints import Encoding, Keypoints, Shift, shifted
from agents.control.imitation.policy import Pictures, Policy, image_key, set_moments
from envs.core.errors import UserError

KINDS = ("color", "depth", "mask")
_LABEL_COLORS = [(150, 150, 150), (255, 120, 0), (0, 190, 255), (0, 220, 0), (255, 0, 255)]
_PICTURED = 4  # examples


def kind_of(key: str) -> str:
    return "color" if image_key(key) == key else key.partition("_")[0]


class Predictions(nn.Module):
    """A decoder for each picture of the given kinds, on the encoder of that picture's camera."""

    def __init__(
        self,
        kinds: Collection[str],
        policy: Policy,
        shapes: Mapping[str, tuple[int, ...]],
        parts: Mapping[str, Any],
    ) -> None:
        super().__init__()
        cameras = [image_key(keys[0]) for keys in policy.views]
        self._keys = [k for k in shapes if kind_of(k) in kinds and image_key(k) in cameras]
        for kind in set(kinds) - set(map(kind_of, self._keys)):
            keywords = "obs_mode=pixels" + ("" if kind == "color" else f" {kind}=true")
            raise UserError(
                f"The observations hold no {kind} to predict. Collect the demonstrations with "
                f"--env-kwargs {keywords}. In an env of your own, name a camera's entries pixels, "
                "depth and mask, or pixels_<name> and so on."
            )
        self._cameras = [cameras.index(image_key(key)) for key in self._keys]
        self.decoders = nn.ModuleList(
            _Labels(policy.encoders[camera], parts[key])
            if kind_of(key) == "mask"
            else _Pixels(policy.encoders[camera], shapes[key][2])
            for key, camera in zip(self._keys, self._cameras, strict=True)
        )

    def calibrate(self, examples: Examples) -> None:
        for key, decoder in zip(self._keys, self.decoders, strict=True):
            if isinstance(decoder, _Pixels):
                mean, spread = examples.picture_moments([key])
                set_moments(decoder, mean, spread)

    def losses(
        self, encodings: list[Encoding], pictures: Pictures, shift: Shift
    ) -> dict[str, torch.Tensor]:
        """The loss of each kind of picture, averaged over the cameras."""
        terms = defaultdict(list)
        for key, decoder, encoding, truth in self._each(encodings, pictures):
            terms[kind_of(key)].append(decoder.loss(encoding, truth, shift))
        return {kind: torch.stack(own).mean() for kind, own in terms.items()}

    def picture(self, encodings: list[Encoding], pictures: Pictures) -> np.ndarray:
        """A row for each of a few examples, with each true picture to the left of its prediction."""
        rows = np.linspace(0, len(encodings[0].points) - 1, _PICTURED).astype(int)
        columns = []
        for _, decoder, encoding, truth in self._each(encodings, pictures):
            for drawn in decoder.drawn(Encoding(*(part[rows] for part in encoding)), truth[rows]):
                columns.append(drawn.flatten(0, 1).expand(-1, -1, 3))
        return torch.cat(columns, 1).clamp(0, 255).byte().cpu().numpy()

    def _each(
        self, encodings: list[Encoding], pictures: Pictures
    ) -> Iterator[tuple[str, Any, Encoding, torch.Tensor]]:
        for key, camera, decoder in zip(self._keys, self._cameras, self.decoders, strict=True):
            encoding = encodings[camera]
            truth = torch.as_tensor(pictures[key][:, -1]).to(encoding.cells.device)
            yield key, decoder, encoding, truth


class _Pixels(nn.Module):
    """Decodes colour or depth. Each cell of the feature map predicts its own patch of pixels."""

    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, encoder: Keypoints, channels: int) -> None:
        super().__init__()
        size = encoder.mean.shape[:2]
        self.paint = nn.ConvTranspose2d(
            encoder.patches.out_channels,
            channels,
            encoder.patch,
            encoder.patch,
        )
        self._missing = (0, 0, 0, size[1] % encoder.patch, 0, size[0] % encoder.patch)
        self.register_buffer("mean", torch.zeros(*size, channels))
        self.register_buffer("scale", torch.ones(channels))

    def forward(self, encoding: Encoding) -> torch.Tensor:
        """The predicted picture, as a scaled difference from the mean picture."""
        return nn.functional.pad(self.paint(encoding.cells).permute(0, 2, 3, 1), self._missing)

    def loss(self, encoding: Encoding, truth: torch.Tensor, shift: Shift) -> torch.Tensor:
        target = shifted((truth - self.mean) * self.scale, shift)
        return nn.functional.l1_loss(self(encoding), target)

    def drawn(self, encoding: Encoding, truth: torch.Tensor) -> list[torch.Tensor]:
        pair = [truth.float(), self(encoding) / self.scale + self.mean]
        if truth.is_floating_point():  # depth, in which what is near is bright
            nearest = truth.min().clamp(min=1e-6)
            pair = [255 * (nearest / each.clamp(min=nearest)).sqrt() for each in pair]
        return [each[..., -3:] if each.shape[-1] >= 3 else each[..., -1:] for each in pair]


class _Labels(nn.Module):
    """Keypoint n is taught to lie on the pixels of label n + 1, wherever any are in view."""

    def __init__(self, encoder: Keypoints, space: spaces.Box) -> None:
        super().__init__()
        if (
            space.dtype.kind not in "biu"
            or space.low.min() < 0
            or space.high.max() < 1
            or space.shape[-1] == 3
        ):
            raise UserError(
                f"A mask must hold one whole label for each pixel, with 0 for the background, not "
                f"{space}. Convert it in a wrapper."
            )
        if (highest := int(space.high.max())) > (count := encoder.maps.out_channels - 2):
            raise UserError(
                f"A mask's space has labels up to {highest}, and each needs a keypoint, but its "
                f"camera has {count}. Give more keypoints, or bound the space by its highest label."
            )
        self._patch, self._highest = encoder.patch, highest

    def loss(self, encoding: Encoding, truth: torch.Tensor, shift: Shift) -> torch.Tensor:
        """The KL divergence between a label's pixels and its keypoint's heat map. 0 is perfect."""
        rows, columns = encoding.cells.shape[2:]
        labels = shifted(truth, shift)[:, : rows * self._patch, : columns * self._patch, -1]
        patches = labels.unflatten(2, (columns, -1)).unflatten(1, (rows, -1)).transpose(2, 3)
        pixels = patches.flatten(3).flatten(1, 2).long()
        counts = encoding.logits.new_zeros(*pixels.shape[:2], self._highest + 1)
        shares = counts.scatter_add_(2, pixels, counts.new_ones(1).expand_as(pixels)).mT[:, 1:]
        shares = shares / shares.sum(-1, keepdim=True).clamp(min=1e-9)
        predicted = encoding.logits[:, : self._highest].log_softmax(-1)
        return (shares.xlogy(shares) - shares * predicted).sum(-1).mean()

    def drawn(self, encoding: Encoding, truth: torch.Tensor) -> list[torch.Tensor]:
        logits, grid = encoding.logits[:, : self._highest], encoding.cells.shape[2:]
        maps = (logits - logits.amax(-1, keepdim=True)).exp().unflatten(-1, grid)
        colors = maps.new_tensor(np.resize(_LABEL_COLORS, (self._highest, 3)))
        true = nn.functional.one_hot(truth[..., -1].long(), self._highest + 1)[..., 1:].float()
        predicted = nn.functional.interpolate(maps, truth.shape[1:3]).permute(0, 2, 3, 1)
        return [true @ colors, predicted @ colors]
