"""The loop that fits the edge network to lessons."""

import torch
from torch import Tensor, nn

from millsight.core.progress import progress
from millsight.training.optimiser import Optimiser, quick_arithmetic
from millsight.training.strip_network import EdgeNetwork, Lessons
from millsight.training.strip_variations import varied

WARM_UP_STEPS = 30
EASIEST, HARDEST = 0.5, 1.5
"""A lesson is drawn in proportion to its last loss, within these bounds: most are soon easy."""
PLACING_WEIGHT = 2.0
"""Drawing hard lessons more often favours deciding; this gives precision its share back."""


def fit(
    network: EdgeNetwork,
    lessons: Lessons,
    steps: int,
    batch: int,
    rate: float,
    shares: Tensor | None = None,
) -> None:
    """Train `network`, on its device. `shares` weights the lessons."""
    device = network.stem.weight.device
    tensors = [torch.from_numpy(array).to(device) for array in vars(lessons).values()]
    difficulty = torch.full((len(lessons.views),), HARDEST, device=device)
    network.to(memory_format=torch.channels_last)
    network.compare.to(memory_format=torch.contiguous_format)  # Or its large input is copied three times.
    optimiser = Optimiser(network)
    for step in progress(range(steps), "Training the edge network"):
        chosen = torch.multinomial(difficulty if shares is None else difficulty * shares, batch, True)
        drawn = varied(*(tensor[chosen] for tensor in tensors))
        with quick_arithmetic(device.type):
            deciding, placing = network.losses(*drawn)
        difficulty[chosen] = (deciding.detach() + EASIEST).clamp(max=HARDEST)
        network.zero_grad()
        (deciding + PLACING_WEIGHT * placing).mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step(rate * min((step + 1) / WARM_UP_STEPS, 1, 1.3 * (1 - step / steps)))
    network.to(memory_format=torch.contiguous_format)
