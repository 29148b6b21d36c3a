"""Parts in the space of the concepts' names, where the regions' own field aligns them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from otfcbm.method.grounding import Grounding


class PartAdapter(nn.Module):
    """It is linear: with more room it learns one annotator's slips by heart."""

    mean: Tensor  # [Q, D]

    def __init__(self, parts: int, token_width: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(parts, token_width))
        self.weight = nn.Parameter(torch.zeros(token_width, width))

    def scores(
        self, grounding: Grounding, tokens: Tensor, on: Tensor, concepts: list[int]
    ) -> Tensor:
        """[B, n]: how each of n concepts aligns with its part, given parts' tokens [B, Q, D]."""
        used, positions = on.unique(return_inverse=True)
        x = normalize(tokens - self.mean, dim=-1)[:, used] @ self.weight
        condition = x.new_zeros(len(x), len(grounding.field.from_condition))
        scores = grounding.field.alignment(x, grounding.concepts[concepts], condition)
        return scores[:, positions, torch.arange(len(concepts))]
