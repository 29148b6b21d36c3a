"""What colour a part is, from its pixels. One reader serves every part."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm

from otfcbm.method.colour_names import NAMES
from otfcbm.method.flow import VelocityField
from otfcbm.method.part_readings import SHADES, SPREADS

HIDDEN, DOUBT_HIDDEN, FIELD_HIDDEN = 96, 48, 8
WIDTH = 24
LEAST_DOUBT, MOST_DOUBT, DOUBT_SLOPE = 0.6, 4.0, 1.6  # in logits


@dataclass(frozen=True)
class ColourReading:
    x: Tensor  # [B, Q, WIDTH], the parts in the space of the colour names
    scores: Tensor  # [B, Q, names], their velocity alignment
    doubt: Tensor  # [B, Q, names] in 0..1


class ColourReader(nn.Module):
    """Every token knows the class, so tokens may cast doubt on a colour but never propose one."""

    def __init__(self, token_width: int, parts: int) -> None:
        super().__init__()
        self.from_shades = nn.Linear(len(SPREADS) * SHADES, HIDDEN)
        self.from_part = nn.Parameter(torch.zeros(parts, HIDDEN))
        self.adapter = nn.Sequential(nn.Linear(HIDDEN, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, WIDTH))
        self.field = VelocityField(WIDTH, FIELD_HIDDEN)
        self.doubt = nn.Sequential(
            nn.Dropout(0.2),
            nn.Linear(token_width, DOUBT_HIDDEN),
            nn.GELU(),
            nn.Linear(DOUBT_HIDDEN, len(NAMES)),
        )

    @property
    def names(self) -> Tensor:
        """[names, WIDTH]: each colour's own axis."""
        return torch.eye(len(NAMES), WIDTH)

    def forward(self, shades: Tensor, tokens: Tensor) -> ColourReading:
        hidden = self.from_shades(3 * (shades + 1e-3).sqrt().flatten(2)) + self.from_part
        x = self.adapter(gelu(hidden)) / WIDTH**0.5
        scores = self.field.alignment(x, self.names, x.new_zeros(len(x), 0))
        return ColourReading(x, scores, self.doubt(layer_norm(tokens, tokens.shape[-1:])).sigmoid())


def doubt_gap(doubt: Tensor, logits: Tensor) -> Tensor:
    """What doubt takes off the pixels' logits: little if they show the colour, more if not."""
    return doubt * (-DOUBT_SLOPE * logits.detach()).clamp(LEAST_DOUBT, MOST_DOUBT)
