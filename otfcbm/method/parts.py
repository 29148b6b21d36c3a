"""Where each part of the subject is. It knows nothing of classes, or of what a part looks like."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, pixel_shuffle

CELLS_A_PATCH = 2  # along each side: an eye or a bill is smaller than a patch
HIDDEN = 128


@dataclass(frozen=True)
class PartMaps:
    """For each of Q parts, logits over the cells of a grid and over "not in the photo"."""

    cells: Tensor  # [B, Q, cells]
    absent: Tensor  # [Q]

    @property
    def visible(self) -> Tensor:
        """[B, Q], the probability that the part shows at all."""
        return (self.cells.logsumexp(2) - self.absent).sigmoid()

    def loss(self, targets: Tensor, visible: Tensor) -> Tensor:
        """[B, Q]: the cross-entropy with maps that each sum to 1, where the parts are visible."""
        total = torch.logaddexp(self.cells.logsumexp(2), self.absent)
        return total - torch.lerp(self.absent, (targets * self.cells).sum(2), visible)


class PartFinder(nn.Module):
    def __init__(self, token_width: int, parts: int) -> None:
        super().__init__()
        self.reduce = nn.Linear(token_width, HIDDEN)
        self.neighbours = nn.Conv2d(HIDDEN, HIDDEN, 3, padding=1, groups=HIDDEN)
        self.mix = nn.Conv2d(HIDDEN, HIDDEN, 1)
        self.out = nn.Conv2d(HIDDEN, parts * CELLS_A_PATCH**2, 1)
        self.absent = nn.Parameter(torch.zeros(parts))

    def forward(self, tokens: Tensor) -> PartMaps:
        """From patch tokens [B, N, D]."""
        hidden = gelu(self.reduce(layer_norm(tokens, tokens.shape[-1:])))
        hidden = hidden.unflatten(1, (math.isqrt(tokens.shape[1]), -1)).permute(0, 3, 1, 2)
        hidden = hidden + gelu(self.mix(self.neighbours(hidden)))
        cells = pixel_shuffle(self.out(hidden), CELLS_A_PATCH).flatten(2)
        return PartMaps(cells - math.log(cells.shape[2]), self.absent)
