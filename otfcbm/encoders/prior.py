"""Where the subject is, for encoders that have no CLS attention to say so."""

import math

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, normalize

MIDDLE_VARIANCE = 0.15  # of a bell over the image, whose edges are at -1 and 1


def activation_prior(stage: Tensor, grid: int) -> Tensor:
    """[B, grid * grid]: how much each place in a last stage [B, C, h, w] adds to its mean.

    It is a class activation map whose class is the image's own summary.
    """
    shares = (stage.float() * stage.float().mean((2, 3), keepdim=True)).mean(1, keepdim=True)
    return _as_attention(interpolate(shares, size=grid, mode="bilinear"))


def likeness_prior(tokens: Tensor) -> Tensor:
    """[B, N]: how much more each patch [B, N, D] is like the image's middle than like the rest.

    A pooling head's own attention will not do: it goes to a few tokens in the background.
    """
    grid = math.isqrt(int(tokens.shape[1]))
    steps = (torch.arange(grid, device=tokens.device) + 0.5) * 2 / grid - 1
    middle = (-(steps[:, None] ** 2 + steps**2).flatten() / (2 * MIDDLE_VARIANCE)).softmax(0)
    unit = normalize(tokens.float() - tokens.float().mean(1, keepdim=True), dim=-1)
    likeness = (unit * (unit * middle[:, None]).sum(1, keepdim=True)).sum(-1)
    smooth = avg_pool2d(likeness.reshape(-1, 1, grid, grid), 3, 1, 1, count_include_pad=False)
    return _as_attention(smooth)


def _as_attention(scores: Tensor) -> Tensor:
    """Weights that sum to 1, and whose logarithms have a standard deviation of 1."""
    scores = scores.flatten(1)
    return (scores / scores.std(1, keepdim=True).clamp_min(1e-12)).softmax(1).clamp_min(1e-6)
