"""What colour a part is, from its pixels. One reader serves every part."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize

from otfcbm.method.colour_names import NAMES
from otfcbm.method.flow import VelocityField
from otfcbm.method.part_readings import SHADES, SPREADS

HIDDEN, FIELD_HIDDEN = 64, 8
WIDTH = 24
LEAST_DOUBT, MOST_DOUBT, DOUBT_SLOPE = 1.0, 4.0, 1.6  # in logits
DOUBT_GAIN = 8.0


@dataclass(frozen=True)
class ColourReading:
    x: Tensor  # [B, Q, WIDTH], the parts in the space of the colour names
    scores: Tensor  # [B, Q, names], their velocity alignment
    doubt: Tensor  # [B, Q, names] in 0..1


class ColourReader(nn.Module):
    """Every token knows the class, so tokens may cast doubt on a colour but never propose one."""

    mean: Tensor  # [Q, D], of the parts' tokens

    def __init__(self, token_width: int, parts: int) -> None:
        super().__init__()
        self.from_shades = nn.Linear(len(SPREADS) * SHADES, HIDDEN)
        # A bill is read at its core and a wing far out, and each has its own idea of "yellow".
        self.reach = nn.Parameter(torch.zeros(parts, len(SPREADS), 1))
        self.gains, self.offsets = (nn.Parameter(torch.zeros(parts, HIDDEN)) for _ in range(2))
        self.adapter = nn.Sequential(nn.Linear(HIDDEN, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, WIDTH))
        self.field = VelocityField(WIDTH, FIELD_HIDDEN)
        self.register_buffer("mean", torch.zeros(parts, token_width))
        self.common_doubt = nn.Parameter(torch.zeros(token_width, len(NAMES)))
        self.own_doubt = nn.Parameter(torch.zeros(parts, token_width, len(NAMES)))
        self.doubt_bias = nn.Parameter(torch.zeros(parts, len(NAMES)))

    @property
    def names(self) -> Tensor:
        """[names, WIDTH]: each colour's own axis."""
        return torch.eye(len(NAMES), WIDTH)

    def forward(self, shades: Tensor, tokens: Tensor) -> ColourReading:
        amounts = 3 * (shades + 1e-3).sqrt() * (1 + self.reach)
        hidden = self.from_shades(amounts.flatten(2)) * (1 + self.gains) + self.offsets
        x = self.adapter(gelu(hidden)) / WIDTH**0.5
        scores = self.field.alignment(x, self.names, x.new_zeros(len(x), 0))
        unit = normalize(tokens - self.mean, dim=-1).transpose(0, 1)
        doubt = DOUBT_GAIN * (unit @ (self.common_doubt + self.own_doubt / 2)).transpose(0, 1)
        return ColourReading(x, scores, (doubt + self.doubt_bias).sigmoid())


def doubt_gap(doubt: Tensor, logits: Tensor) -> Tensor:
    """What doubt takes off the pixels' logits: little if they show the colour, more if not."""
    return doubt * (-DOUBT_SLOPE * logits.detach()).clamp(LEAST_DOUBT, MOST_DOUBT)
