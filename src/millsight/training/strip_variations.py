"""Lessons for the edge network as other cameras, on other days, might give them."""

import torch
from torch import Tensor

from millsight.strip.edge import ROWS

SHIFT_ROWS = 6
TABLE_UNKNOWN, TABLE_WRONG, TABLE_WITH_STRIP, GUIDE_MOVED = 0.2, 0.03, 0.03, 0.1
"""Shares of lessons whose empty table is missing or misleads, so that the network takes it only as a hint."""


def varied(pictures: Tensor, rows: Tensor, clarity: Tensor, views: Tensor) -> list[Tensor]:
    """The same lessons shifted, mirrored, in other colour and exposure."""
    count, device = len(pictures), pictures.device

    def draw(*shape: int) -> Tensor:
        return torch.rand(count, *shape, device=device)

    # Near the region's border a shift would change whether the edge is in view.
    roomy = (rows.amin(1) > 2 * SHIFT_ROWS) & (rows.amax(1) < ROWS - 2 * SHIFT_ROWS)
    shifts = (torch.randint(-SHIFT_ROWS, SHIFT_ROWS + 1, (count,), device=device) * roomy)[:, None]
    sources = (torch.arange(ROWS, device=device) - shifts).clamp(0, ROWS - 1)
    pictures, rows = torch.stack([_rows(part, sources) for part in pictures.unbind(1)], 1), rows + shifts
    pictures[:, 1] = _outdated(*pictures.unbind(1))
    known = (pictures[:, 1].flatten(1).amax(1) > 0) & (draw() > TABLE_UNKNOWN)
    for values, axis in (pictures, 3), (rows, 1), (clarity, 1):
        values[::2] = values[::2].flip(axis)

    x = pictures.flatten(1, 3).float()
    coloured = (x[:, ::97, :1] != x[:, ::97, 2:]).any(1, keepdim=True)
    # The strip's glow changes the camera's exposure and white balance.
    relit = (draw(1, 1) - 0.4) * 1.6 + 0.5 * coloured * (draw(1, 3) - 0.5)
    x[:, x.shape[1] // 2 :] *= (draw(1, 1) ** 2 * relit).exp()
    saturation, haze = 0.45 + 0.8 * draw(1, 1), 0.25 * draw(1, 1) ** 3
    mixing = saturation * torch.eye(3, device=device) + (1 - saturation) / 3
    gain = (0.65 + 0.7 * draw(1, 1)) * (1 + 0.2 * coloured * (draw(1, 3) - 0.5)) * (1 - haze)
    x = torch.baddbmm(255 * haze, x, mixing * gain).clamp_(0, 255).flatten(1)
    bend = 0.9 * draw(1) - 0.45
    x *= torch.addcmul(1 + bend, x, -bend / 255)
    grain = torch.randn(x.shape[1] // 3, device=device).repeat_interleave(3)
    x = x.addcmul_(5 * draw(1) ** 2, grain).clamp_(0, 255).view(pictures.shape)
    x[:, 1] *= known.view(-1, 1, 1, 1)
    return [x, rows, clarity, views]


def _outdated(pictures: Tensor, tables: Tensor) -> Tensor:
    """Some tables as if their guide had moved since, or a strip had been in view; some of another mill."""
    chance, border, shift = torch.rand(3, len(tables), 1, device=tables.device)
    rows = torch.arange(ROWS, device=tables.device)
    with_strip, wrong = chance < TABLE_WITH_STRIP, chance > 1 - TABLE_WRONG
    tables = tables.clone()
    tables[with_strip[:, 0]] = pictures[with_strip[:, 0]]
    tables[wrong[:, 0]] = tables.roll(1, 0)[wrong[:, 0]]
    shifted = with_strip | ((chance < TABLE_WITH_STRIP + GUIDE_MOVED) & (rows < 0.7 * ROWS * border))
    return _rows(tables, (rows + shifted * (40 * shift - 20).long()).clamp(0, ROWS - 1))


def _rows(pictures: Tensor, sources: Tensor) -> Tensor:
    return pictures[torch.arange(len(pictures), device=pictures.device)[:, None], sources]
