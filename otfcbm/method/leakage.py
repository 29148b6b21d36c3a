"""The leakage loss: an activation should tell no more about the class than its concept does."""

import math

import torch
from torch import Tensor

MIN_BANDWIDTH = 0.01


def kde_information(values: Tensor, labels: Tensor) -> Tensor:
    """I(x; y) in nats [M], for each column of values [N, M], by a Gaussian kernel density.

    Each sample is left out of its own estimate, so one that is alone in its class is not counted.
    """
    count = len(values)
    others = ~torch.eye(count, dtype=torch.bool, device=values.device)
    classmates = (labels[:, None] == labels) & others
    counted = classmates.any(1)
    if not counted.any():
        return values.sum(0) * 0
    bandwidth = (1.06 * values.detach().std(0) * count**-0.2).clamp_min(MIN_BANDWIDTH)
    scaled = values / bandwidth
    # The floor bounds what one outlier can add to the estimate.
    kernel = (-0.5 * (scaled[counted, None] - scaled).square()).clamp_min(-8).exp()
    weights = torch.stack([classmates[counted], others[counted]], 1).to(values.dtype)
    given_class, overall = (weights / weights.sum(2, keepdim=True) @ kernel).unbind(1)
    return (given_class.log() - overall.log()).mean(0)


def leakage_loss(activations: Tensor, concepts: Tensor, labels: Tensor) -> Tensor:
    """The mean over concepts of ((I(activation; y) - I(concept; y)) / H(y))²."""
    shares = labels.unique(return_counts=True)[1] / len(labels)
    entropy = torch.special.entr(shares).sum().clamp_min(1e-6)
    excess = kde_information(activations, labels) - kde_information(concepts, labels)
    return (excess / entropy).square().mean()


def leakage_weight(progress: float) -> float:
    """Rises from 0 to 1 on a cosine as training goes from 0 to 1."""
    return (1 - math.cos(math.pi * progress)) / 2
