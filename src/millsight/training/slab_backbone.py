"""DINOv2-small (Oquab et al., 2023; Apache 2.0), whose features tell usual steel from unusual."""

from pathlib import Path

import huggingface_hub
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from millsight.core.errors import InputError
from millsight.slab.anomaly import PATCH_PX

REPOSITORY, WEIGHTS = "facebook/dinov2-small", "model.safetensors"
TAPS = (7, 12)
"""The blocks whose outputs are the features. The first sees thin cracks, the last a change of finish."""
HEAD_WIDTH = 64
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def fetch_weights() -> Path:
    try:
        return Path(huggingface_hub.hf_hub_download(REPOSITORY, WEIGHTS))
    except Exception as error:  # The hub's errors and its HTTP library's have no narrower base.
        raise InputError(
            f"cannot download {REPOSITORY} ({type(error).__name__}): on another machine save "
            f"https://huggingface.co/{REPOSITORY}/resolve/main/{WEIGHTS}, and give it as --backbone FILE"
        ) from None


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(*weight.shape[::-1], device="meta")
    layer.load_state_dict({"weight": weight, "bias": bias}, assign=True)
    return layer


class _Block(nn.Module):
    def __init__(self, weights: dict[str, Tensor], prefix: str) -> None:
        super().__init__()

        def part(name: str) -> tuple[Tensor, Tensor]:
            return weights[f"{prefix}{name}.weight"], weights[f"{prefix}{name}.bias"]

        def after_norm(norm: str, weight: Tensor, bias: Tensor) -> nn.Linear:
            gain, shift = part(norm)
            return _linear(weight * gain, bias + weight @ shift)

        def scaled(scale: str, weight: Tensor, bias: Tensor) -> nn.Linear:
            gain = weights[f"{prefix}{scale}.lambda1"]
            return _linear(weight * gain[:, None], bias * gain)

        inputs = (part(f"attention.attention.{name}") for name in ("query", "key", "value"))
        self.ask = after_norm("norm1", *map(torch.cat, zip(*inputs, strict=True)))
        self.answer = scaled("layer_scale1", *part("attention.output.dense"))
        self.widen = after_norm("norm2", *part("mlp.fc1"))
        self.narrow = scaled("layer_scale2", *part("mlp.fc2"))

    def forward(self, tokens: Tensor) -> Tensor:
        heads = self.ask(_norm(tokens)).unflatten(1, (3, -1, HEAD_WIDTH)).permute(1, 2, 0, 3)
        query, key, value = heads.unbind()
        attention = ((query * HEAD_WIDTH**-0.5) @ key.mT).softmax(-1)
        tokens = tokens + self.answer((attention @ value).transpose(0, 1).flatten(1))
        return tokens + self.narrow(functional.gelu(self.widen(_norm(tokens))))


def _norm(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens, tokens.shape[1:], eps=1e-6)


class Backbone(nn.Module):
    """A grey window (1, 1, rows, columns) of values from 0 to 1, to a row of features for each patch."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        try:
            weights = load_file(path)
            self._assemble(weights)
        except SafetensorError, KeyError, OSError:
            raise InputError(f"{path}: not the {WEIGHTS} of {REPOSITORY}") from None

    def _assemble(self, weights: dict[str, Tensor]) -> None:
        mean, spread = (torch.tensor(values)[:, None, None] for values in (IMAGENET_MEAN, IMAGENET_SPREAD))
        colour = weights["embeddings.patch_embeddings.projection.weight"] / spread
        bias = weights["embeddings.patch_embeddings.projection.bias"] - (colour * mean).sum((1, 2, 3))
        self.embed = nn.Conv2d(1, len(bias), PATCH_PX, PATCH_PX)
        self.embed.load_state_dict({"weight": colour.sum(1, keepdim=True), "bias": bias})
        places = weights["embeddings.position_embeddings"][0]
        side = round((len(places) - 1) ** 0.5)
        self.summary = nn.Buffer(weights["embeddings.cls_token"][0] + places[:1])
        self.places = nn.Buffer(places[1:].T.reshape(1, -1, side, side))
        self.blocks = nn.ModuleList(_Block(weights, f"encoder.layer.{n}.") for n in range(TAPS[-1]))

    def forward(self, window: Tensor) -> Tensor:
        patches = self.embed(window)
        patches = patches + functional.interpolate(self.places, patches.shape[2:], mode="bilinear")
        tokens = torch.cat([self.summary, patches[0].flatten(1).T])
        taps = []
        for depth, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if depth in TAPS:
                taps.append(functional.normalize(tokens[1:]))
        return torch.cat(taps, 1)
