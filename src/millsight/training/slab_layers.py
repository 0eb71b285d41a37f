"""The layers of the fault network."""

from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from millsight.formats.models import SHIPPED

DEMO_START = {"faults": "slab-start.safetensors", "close": "slab-close-start.safetensors"}
"""The shipped weights that each network may start from: the demo model's, which knows simulated slabs."""
SURFACES_START = dict.fromkeys(DEMO_START, "slab-surfaces-start.safetensors")
"""Or those that know made-up faults on surfaces of every sort."""

WIDTHS = (16, 32, 48, 64, 96)
"""Filters at 1/2 to 1/32 of the working picture. ONNX Runtime is quickest on multiples of 16."""
DEPTHS = (0, 1, 1, 2, 1)
DECODER_WIDTH = 32


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class _Stage(nn.Module):
    """Halves the picture, then refines it with `depth` residual convolutions."""

    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        self.halve = _convolution(inputs, outputs, 5 if inputs == 1 else 3, stride=2)
        self.refine = nn.ModuleList(_convolution(outputs, outputs) for _ in range(depth))

    def forward(self, features: Tensor) -> Tensor:
        features = self.halve(features).relu_()
        for layer in self.refine:
            features = (layer(features) + features).relu_()
        return features


class FaultNet(nn.Module):
    """Pictures (n, 1, rows, columns), both multiples of 32, to logits: of a fault at 1/4, of kinds at 1/8."""

    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            _Stage(*shape) for shape in zip((1, *WIDTHS), WIDTHS, DEPTHS, strict=False)
        )
        self.laterals = nn.ModuleList(_convolution(width, DECODER_WIDTH, 1) for width in WIDTHS[2:])
        self.merge = _convolution(DECODER_WIDTH, DECODER_WIDTH)
        self.fault = nn.Conv2d(DECODER_WIDTH, 4, 1)
        self.kind = nn.Conv2d(DECODER_WIDTH, kinds, 1)
        nn.init.constant_(self.fault.bias, -4.0)  # Nearly all steel is good.

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        levels = [pictures]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        fine, middle, coarse = (lateral(x) for lateral, x in zip(self.laterals, levels[3:], strict=True))
        middle = middle + functional.interpolate(coarse, scale_factor=2.0)
        fine = fine + functional.interpolate(middle, scale_factor=2.0)
        features = self.merge(fine.relu_()).relu_()
        return functional.pixel_shuffle(self.fault(features), 2), self.kind(features)


def without_kinds(layers: FaultNet) -> dict[str, Tensor]:
    """The weights of all but the layer that names the kinds, since every plant has its own."""
    weights = layers.state_dict().items()
    return {name: part.contiguous() for name, part in weights if not name.startswith("kind.")}


def starting_layers(kinds: int, weights: str) -> FaultNet:
    layers = FaultNet(kinds)
    layers.load_state_dict(layers.state_dict() | load_file(SHIPPED / weights))
    return layers
