"""The loop that fits the edge network to lessons."""

import torch
from torch import Tensor, nn

from millsight.core.progress import progress
from millsight.strip.edge import ROWS
from millsight.training.strip_network import EdgeNetwork, Lessons

WARM_UP_STEPS = 30
EASIEST, HARDEST = 0.5, 1.5
"""A lesson is drawn in proportion to its last loss, within these bounds: most are soon easy."""
PLACING_WEIGHT = 2.0
"""Drawing hard lessons more often favours deciding; this gives precision its share back."""
SHIFT_ROWS = 6


def fit(
    network: EdgeNetwork,
    lessons: Lessons,
    steps: int,
    batch: int,
    rate: float,
    shares: Tensor | None = None,
    half: bool = False,
) -> None:
    """Train `network`, on its device. `shares` weights the lessons, and `half` computes in bfloat16."""
    device = network.stem.weight.device
    tensors = [torch.from_numpy(array).to(device) for array in vars(lessons).values()]
    difficulty = torch.full((len(lessons.views),), HARDEST, device=device)
    network.to(memory_format=torch.channels_last)
    heads = (network.exposure, network.views, network.cells)
    kernels = [m.weight for m in network.modules() if isinstance(m, nn.Conv2d) and m not in heads]
    # Muon needs fewer steps than Adam here. It takes only matrices: these share the kernels' memory.
    matrices = [nn.Parameter(_matrix(kernel.data)) for kernel in kernels]
    others = [part for part in network.parameters() if all(part is not kernel for kernel in kernels)]
    optimisers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0),
    ]
    for step in progress(range(steps), "Training the edge network"):
        chosen = torch.multinomial(difficulty if shares is None else difficulty * shares, batch, True)
        drawn = _varied(*(tensor[chosen] for tensor in tensors))
        with torch.autocast(device.type, torch.bfloat16, enabled=half):
            deciding, placing = network.losses(*drawn)
        difficulty[chosen] = (deciding.detach() + EASIEST).clamp(max=HARDEST)
        network.zero_grad()
        (deciding + PLACING_WEIGHT * placing).mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = _matrix(kernel.grad)
        share = min((step + 1) / WARM_UP_STEPS, 1, 1.3 * (1 - step / steps))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * share
            optimiser.step()
    network.to(memory_format=torch.contiguous_format)


def _matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def _varied(pictures: Tensor, rows: Tensor, clarity: Tensor, views: Tensor) -> list[Tensor]:
    """The same lessons as other cameras might give them: shifted, mirrored, in other colour and exposure."""
    count, device = len(pictures), pictures.device

    def draw(*shape: int) -> Tensor:
        return torch.rand(count, *shape, device=device)

    # Near the region's border a shift would change whether the edge is in view.
    roomy = (rows.amin(1) > 2 * SHIFT_ROWS) & (rows.amax(1) < ROWS - 2 * SHIFT_ROWS)
    shifts = (torch.randint(-SHIFT_ROWS, SHIFT_ROWS + 1, (count,), device=device) * roomy)[:, None]
    sources = (torch.arange(ROWS, device=device) - shifts).clamp(0, ROWS - 1)
    pictures, rows = pictures[torch.arange(count, device=device)[:, None], sources], rows + shifts
    for values, axis in (pictures, 2), (rows, 1), (clarity, 1):
        values[::2] = values[::2].flip(axis)

    x = pictures.flatten(1, 2).float()
    coloured = (x[:, ::97, :1] != x[:, ::97, 2:]).any(1, keepdim=True)
    saturation, haze = 0.45 + 0.8 * draw(1, 1), 0.25 * draw(1, 1) ** 3
    mixing = saturation * torch.eye(3, device=device) + (1 - saturation) / 3
    gain = (0.65 + 0.7 * draw(1, 1)) * (1 + 0.2 * coloured * (draw(1, 3) - 0.5)) * (1 - haze)
    x = torch.baddbmm(255 * haze, x, mixing * gain).clamp_(0, 255).flatten(1)
    bend = 0.9 * draw(1) - 0.45
    x *= torch.addcmul(1 + bend, x, -bend / 255)
    grain = torch.randn(x.shape[1] // 3, device=device).repeat_interleave(3)
    return [x.addcmul_(5 * draw(1) ** 2, grain).clamp_(0, 255).view(pictures.shape), rows, clarity, views]
