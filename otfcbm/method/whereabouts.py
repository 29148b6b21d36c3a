"""The "where" half of an alignment: how far each region is from being a concept's place."""

import torch
from torch import Tensor

ELSEWHERE_GAP = 1.5  # logits lost for each factor of e in a region's claim
# From these probabilities up, a part counts as showing. A likeness is itself sharp, so asks less.
NAMED_IN_SIGHT, FOUND_IN_SIGHT = 0.78, 0.7
FADING = 4
UNSEEN_LOGIT = -2.5  # A hidden part's concepts are absent, but less surely than if it showed.
ANY_COLOUR = 0.3  # A region keeps this much of its claim to a colour that it does not supply.
LIKENESS_PULL = 3.0


def elsewhere_gap(claims: Tensor) -> Tensor:
    """[B, K, M] in logits, from each region's claim [B, M, K]. It is 0 for the best claim."""
    relative = claims / claims.amax(2, keepdim=True).clamp_min(1e-12)
    return -ELSEWHERE_GAP * relative.clamp_min(1e-6).log().mT


def hidden_gap(logits: Tensor, visible: Tensor, in_sight: float) -> Tensor:
    """What comes off a concept's logit because its part may not be in the photo."""
    return (1 - (visible / in_sight).clamp_max(1) ** FADING) * (logits - UNSEEN_LOGIT).clamp_min(0)


def colour_claims(spans: Tensor, supplies: Tensor) -> Tensor:
    """A colour lies where the part's pixels of that colour are."""
    return ANY_COLOUR * spans + supplies


def likeness_claims(spans: Tensor, scores: Tensor) -> Tensor:
    """A likeness lies in those of the part's regions that are themselves most alike."""
    return spans * torch.exp(LIKENESS_PULL * scores)
