"""Training the published method's encoder-decoder networks."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.optim.swa_utils import AveragedModel

from millsight.core.errors import ConfigError
from millsight.core.geometry import Picture
from millsight.core.progress import progress
from millsight.evaluate.strip_labels import Still
from millsight.formats.models import Model
from millsight.strip.method import edge_regions
from millsight.strip.segmentation import METHOD, Part, network_input
from millsight.strip.settings import StripSettings
from millsight.training.export import export_graph

LEARNING_RATE = 0.001
STEPS = 3000
# (rows, columns). The strip's is wider than the 45 px that one output of the deepest network sees. The
# polygon looks like its surroundings, so its network is shown the whole of a region of the paper's size.
CROPS: dict[Part, tuple[int, int]] = {"strip": (48, 48), "reference": (96, 128)}
BATCHES: dict[Part, int] = {"strip": 12, "reference": 2}
# Longer training reuses crops, so that they take no more than 160 MB.
MAX_CROP_PIXELS = 40_000_000
# The weights are averaged over this last share of the steps, as a constant learning rate leaves them noisy.
AVERAGED_SHARE = 0.1
# Compression shifts each colour by a few levels, which a network that never saw it takes for a signal.
COLOUR_SHIFT_LEVELS = 2.5
# Crops on the outline place the boundary; the others show what to ignore.
OUTLINE_SHARE = 0.5


@dataclass(frozen=True)
class Architecture:
    pairs: int
    filters: int


PUBLISHED: dict[Part, Architecture] = {"strip": Architecture(1, 8), "reference": Architecture(2, 64)}
FAMILY = [Architecture(pairs, filters) for pairs in (1, 2, 3) for filters in (2, 4, 8, 16, 32, 64)]
"""In the paper's order: its models 1 to 18."""


def architectures(pairs: Sequence[int] | None, filters: Sequence[int] | None) -> dict[Part, Architecture]:
    """The paper's choices, with other pairs or filters for (strip, reference) where they are given."""
    return {
        part: Architecture(pairs[n] if pairs else chosen.pairs, filters[n] if filters else chosen.filters)
        for n, (part, chosen) in enumerate(PUBLISHED.items())
    }


class EncoderDecoder(nn.Module):
    """RGB bytes (n, rows, columns, 3) in, the object's probability (n, rows, columns) out.

    The paper gives no kernel sizes: 3x3 convolutions, 2x2 pooling and 4x4 transposed convolutions.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        filters = architecture.filters
        self.layers = nn.Sequential()
        for inputs in [3] + [filters] * (architecture.pairs - 1):
            self.layers.extend([nn.Conv2d(inputs, filters, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)])
        for _ in range(architecture.pairs):
            self.layers.extend([nn.ConvTranspose2d(filters, filters, 4, stride=2, padding=1), nn.ReLU()])
        self.layers.append(nn.Conv2d(filters, 2, 1))

    def logits(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.layers((pixels.permute(0, 3, 1, 2).float() - 128) / 64)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.logits(pixels).softmax(dim=1)[:, 1]


def train(
    stills: Sequence[Still],
    settings: StripSettings,
    shapes: dict[Part, Architecture] = PUBLISHED,
    steps: int = STEPS,
    seed: int = 0,
) -> Model:
    """A model with a network for the strip and, if there is a `reference_roi`, one for the polygon."""
    parts = trainable_parts(stills, settings)
    graphs = {part: train_network(stills, settings, part, shapes[part], steps, seed) for part in parts}
    manifest = {
        "preprocessing": "RGB bytes; the edge's region turned so that the steel lies below",
        "threshold": 0.5,
        "architectures": {part: asdict(shapes[part]) for part in parts},
        "training": {"stills": len(stills), "steps": steps, "seed": seed},
    }
    return Model(METHOD, manifest, dict(graphs.items()))


def trainable_parts(stills: Sequence[Still], settings: StripSettings) -> list[Part]:
    if settings.reference_roi is None:
        return ["strip"]
    if stills[0].reference_mask is None:
        raise ConfigError(
            "the segmentation method needs the fixed polygon in reference_roi labelled, as the class "
            "reference; for a rigid camera, remove reference_roi"
        )
    return ["strip", "reference"]


def train_network(
    stills: Sequence[Still],
    settings: StripSettings,
    part: Part,
    architecture: Architecture,
    steps: int,
    seed: int,
) -> bytes:
    """The ONNX graph of one network, trained on random crops of its region."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    views = partial(_labelled_views, settings=settings, part=part)
    size = np.min([CROPS[part], *(view.shape[:2] for view in views(stills[0]))], axis=0)
    each = -(-min(steps * BATCHES[part], MAX_CROP_PIXELS // size.prod()) // len(stills))
    crops = np.stack(
        [
            crop
            for still in progress(stills, f"Reading the {part} labels")
            for view in views(still)
            for crop in _crops(view, size, each, rng)
        ]
    )
    if not crops[..., 3].any():
        raise ConfigError(f"no {part} label lies in its region: check the regions in the settings")
    network = EncoderDecoder(architecture).to(memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    averaged = AveragedModel(network)
    for step in progress(range(steps), f"Training the {part} network"):
        batch = torch.from_numpy(crops[rng.integers(len(crops), size=BATCHES[part])])
        loss = nn.functional.cross_entropy(network.logits(_varied(batch[..., :3])), batch[..., 3].long())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step + 1 >= (1 - AVERAGED_SHARE) * steps:
            averaged.update_parameters(network)
    whole = next(views(stills[0]))[None, ..., :3]
    return export_graph(averaged.module, [whole, whole[:, :16, :16]], free_axes=(1, 2))


def _varied(pixels: torch.Tensor) -> torch.Tensor:
    """Crops as a recorder might give them: with less grain, and slightly other colours."""
    planes = pixels.permute(0, 3, 1, 2).float()
    smooth = nn.functional.avg_pool2d(planes, 3, stride=1, padding=1, count_include_pad=False)
    planes = planes.lerp(smooth, torch.rand(len(planes), 1, 1, 1))
    return (planes + COLOUR_SHIFT_LEVELS * torch.randn(len(planes), 3, 1, 1)).permute(0, 2, 3, 1)


def _labelled_views(still: Still, settings: StripSettings, part: Part) -> Iterator[Picture]:
    """What the network will be shown of a still, with the label as a fourth channel."""
    picture = still.picture()
    if part == "reference":
        assert settings.reference_roi and still.reference_mask
        yield _stacked(
            settings.reference_roi.crop(picture), settings.reference_roi.crop(still.reference_mask())
        )
        return
    mask = still.strip_mask()
    for region in edge_regions(settings):
        yield _stacked(region.upright(picture), region.upright(mask))


def _stacked(view: Picture, mask: Picture) -> Picture:
    return np.dstack([network_input(view), network_input(mask.astype(np.uint8))[..., 0]])


def _crops(view: Picture, size: NDArray[np.int_], count: int, rng: np.random.Generator) -> Iterator[Picture]:
    room = view.shape[:2] - size
    outline = np.argwhere(cv2.morphologyEx(view[..., 3].copy(), cv2.MORPH_GRADIENT, np.ones((3, 3))))
    for _ in range(count if room.any() else 1):
        on_outline = len(outline) and rng.random() < OUTLINE_SHARE
        held = outline[rng.integers(len(outline))] if on_outline else rng.integers(view.shape[:2])
        row, column = np.clip(held - rng.integers(size), 0, room)
        yield view[row : row + size[0], column : column + size[1]].copy()
