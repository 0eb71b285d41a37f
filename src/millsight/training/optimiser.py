"""The optimiser of our networks: Muon (Jordan et al., 2024) for their hidden filters, AdamW for the rest.

PyTorch's own Muon takes no convolutions, and works in 16 bits, which most processors only emulate.
"""

import torch
from torch import Tensor, nn

MOMENTUM = 0.9
WEIGHT_DECAY = 0.05
ADAM_SPREAD = 0.2
"""The size of a typical AdamW step over its rate. Muon's steps are scaled to it, so one rate serves both."""
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


def quick_arithmetic(device: str) -> torch.autocast:
    """16-bit floats on the processors that have them, where they nearly halve the time."""
    native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", torch.bfloat16, enabled=native)


def levelled(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1, so that rare directions are learned too."""
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Optimiser:
    def __init__(self, network: nn.Module) -> None:
        parts = list(network.parameters())
        self._momenta = {
            part: torch.zeros_like(part) for part in parts if part.ndim == 4 and min(part.shape[:2]) >= 16
        }
        others = [part for part in parts if part not in self._momenta]
        self._adam = torch.optim.AdamW(others, weight_decay=WEIGHT_DECAY, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        for filters, momentum in self._momenta.items():
            assert filters.grad is not None
            ahead = filters.grad.add(momentum.mul_(MOMENTUM).add_(filters.grad), alpha=MOMENTUM).flatten(1)
            step = ADAM_SPREAD * max(ahead.shape) ** 0.5 * levelled(ahead)
            filters.mul_(1 - rate * WEIGHT_DECAY).sub_(step.view(filters.shape), alpha=rate)
