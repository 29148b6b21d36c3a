"""Found concepts: how like each class's a part of the photo is."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from otfcbm.method.wiring import DETAIL

SHRINKAGE = 0.3
CLASSES_FIRST = 1000.0
SPARE_DIRECTIONS = 64
MAX_WIDTH = 320
CLEAR_LEAD = 0.07  # in squared distance


class Likeness(nn.Module):
    """For each of F parts, a space in which the spread within a class is the same every way."""

    mean: Tensor  # [F, D]
    projection: Tensor  # [F, D, width]
    prototypes: Tensor  # [F, C, width], of unit length
    floor: Tensor  # [F], the score below which a part is like no class

    def __init__(self, token_width: int, parts: int, classes: int) -> None:
        super().__init__()
        width = min(token_width, classes + SPARE_DIRECTIONS, MAX_WIDTH)
        self.register_buffer("mean", torch.zeros(parts, token_width))
        self.register_buffer("projection", torch.zeros(parts, token_width, width))
        self.register_buffer("prototypes", torch.zeros(parts, classes, width))
        self.register_buffer("floor", torch.zeros(parts))

    def forward(self, tokens: Tensor, which: int) -> Tensor:
        """-|c - x|², as [..., C], for tokens [..., D] in the space of one of the F parts."""
        x = (normalize(tokens, dim=-1) - self.mean[which]) @ self.projection[which]
        return 2 * normalize(x, dim=-1) @ self.prototypes[which].T - 2

    def of_parts(self, parts: Sequence[int], tokens: Tensor, regions: Tensor) -> Tensor:
        """[B, F, C], from all parts' tokens [B, Q, D] and the regions' features [B, K, R]."""
        scores = [
            self(regions[..., : tokens.shape[2]], which).amax(1)
            if part == DETAIL
            else self(tokens[:, part], which)
            for which, part in enumerate(parts)
        ]
        return torch.stack(scores, 1)

    def leads(self, scores: Tensor) -> Tensor:
        """From scores [B, F, C] to how far each falls short of clearly leading the other classes.

        Likeness itself would add most where a photo is easiest, and named concepts need no help.
        A lead says the same for every clear case.
        """
        first, second = scores.topk(2).values.split(1, dim=2)
        rivals = torch.where(scores == first, second, first).maximum(self.floor[:, None])
        return (scores - rivals - CLEAR_LEAD).clamp_max(0)

    def fit(self, counts: Tensor, sums: Tensor, products: Tensor) -> None:
        """From unit tokens' weights [F, C] and sums [F, C, D] by class, and products [F, D, D]."""
        counts, total = counts[..., None].clamp_min(1e-6), counts.sum(1)[:, None, None] + 1e-6
        means, mean = sums / counts, sums.sum(1, keepdim=True) / total
        within = (products - sums.mT @ means) / total
        size = within.diagonal(dim1=1, dim2=2).mean(1)[:, None, None].clamp_min(1e-7)
        # Few photos estimate the spread poorly, so it is drawn further towards a sphere.
        shrinkage = SHRINKAGE + within.shape[1] / total / 4
        eye = torch.eye(within.shape[1])
        whiten = torch.linalg.inv(torch.linalg.cholesky(within / size + shrinkage * eye)).mT
        # Every direction between classes is kept; the spare ones show a part to be like none.
        between = sums.mT @ means / total - mean.mT @ mean
        spread = whiten.mT @ (CLASSES_FIRST * between + within) @ whiten
        leading = torch.linalg.eigh(spread).eigenvectors[..., -self.projection.shape[2] :]
        self.mean, self.projection = mean[:, 0], whiten @ leading
        self.prototypes = normalize((means - mean) @ self.projection, dim=-1)
