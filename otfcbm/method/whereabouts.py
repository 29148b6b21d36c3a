"""The "where" half of an alignment: how far each region is from being a concept's place."""

import torch
from torch import Tensor

HIDDEN_GAP, ELSEWHERE_GAP = 3.0, 1.5  # logits lost for each factor of e
IN_SIGHT = 0.7  # From this probability up, a part counts as showing.
ANY_COLOUR = 0.3  # A region keeps this much of its claim to a colour that it does not supply.
LIKENESS_PULL = 3.0


def where_gap(claims: Tensor, visible: Tensor) -> Tensor:
    """[B, K, M] in logits, from each region's claim [B, M, K] and the parts' visibility [B, M].

    It is 0 for the region with the best claim to a part that shows.
    """
    relative = claims / claims.amax(2, keepdim=True).clamp_min(1e-12)
    elsewhere = -ELSEWHERE_GAP * relative.clamp_min(1e-6).log()
    hidden = -HIDDEN_GAP * (visible / IN_SIGHT).clamp(1e-4, 1).log()
    return (elsewhere + hidden[..., None]).mT


def colour_claims(spans: Tensor, supplies: Tensor) -> Tensor:
    """A colour lies where the part's pixels of that colour are."""
    return ANY_COLOUR * spans + supplies


def likeness_claims(spans: Tensor, scores: Tensor) -> Tensor:
    """A likeness lies in those of the part's regions that are themselves most alike."""
    return spans * torch.exp(LIKENESS_PULL * scores)
