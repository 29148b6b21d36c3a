"""Made-up parts of one plain colour, so that the colour reader knows colours that its data lack."""

from dataclasses import dataclass

import torch
from torch import Tensor

from otfcbm.method.colour_names import NAMES, level_of, name_table
from otfcbm.method.part_readings import shades_of

DRAWN, PIXELS = 8000, 32
CLEARLY_NAMED = 0.7
MOST_SHADING = 0.35
SPILL = (0.32, 0.4, 0.56, 0.75)  # the most of a part's own shades that is left, at each spread


@dataclass(frozen=True)
class Swatches:
    shades: Tensor  # [n, SHADES]
    names: Tensor  # [n, names], the labels

    def paint(self, shades: Tensor) -> tuple[Tensor, Tensor]:
        """Parts' shades [n, 4, SHADES] mostly replaced, and their new labels [n, names]."""
        rarity = self.names.sum(0).reciprocal()[self.names.argmax(1)]
        drawn = torch.multinomial(rarity, len(shades) + 1, replacement=True)[1:]
        left = torch.rand(len(shades), 1).sqrt() * torch.tensor(SPILL)
        return torch.lerp(self.shades[drawn, None], shades, left[..., None]), self.names[drawn]


def make_swatches() -> Swatches:
    colour, strength, light, shading = torch.rand(DRAWN, 1, 3), *torch.rand(3, DRAWN, 1, 1)
    colour = torch.lerp(colour.mean(2, keepdim=True), colour, 1.3 * strength).clamp(0, 1)
    colour = colour * (0.1 + 1.1 * light).clamp_max(1)
    colour[::8] = 1 - 0.3 * colour[::8]  # Whites are otherwise too rare.
    lit = colour * (1 + MOST_SHADING * shading * torch.randn(DRAWN, PIXELS, 1))
    pixels = 255 * (lit + 0.01 * torch.randn(DRAWN, PIXELS, 3)).clamp(0, 1)
    shades = shades_of(pixels, torch.ones(DRAWN, PIXELS))
    names = name_table()[level_of(255 * colour[:, 0])]
    clear = (names.amax(1) > CLEARLY_NAMED) & ((shades[:, : len(NAMES)] * names).sum(1) > 0.5)
    return Swatches(shades[clear], names[clear])
