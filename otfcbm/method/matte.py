"""Which pixels are the subject's own. Patches are too coarse to say: a crown is half sky."""

import math

import torch
from torch import Tensor
from torch.nn.functional import avg_pool3d, interpolate, max_pool2d

from otfcbm.method.subject import SUBJECT_FROM

BINS = 16  # along each of red, green and blue
RIM_ODDS, CORE_ODDS = 0.5, 12.0  # that a pixel is the subject's, before its colour is known
UNSEEN = 0.02  # A colour that is in neither sample, like a thin bill's, counts as the subject's.


def matte(pixels: Tensor, saliency: Tensor) -> Tensor:
    """[B, side, side] in 0..1, for RGB [B, side, side, 3] in 0..255 and saliency [B, N].

    The colours well inside the subject and those around it decide for the pixels in between.
    """
    inside = (saliency > SUBJECT_FROM).float().unflatten(1, (1, math.isqrt(saliency.shape[1]), -1))
    core = -max_pool2d(-inside, 3, 1, 1)
    around = (1 - inside) * (0.1 + max_pool2d(inside, 5, 1, 2))
    core, around = interpolate(
        torch.cat([core, around], 1), pixels.shape[1], mode="bilinear"
    ).unbind(1)
    red, green, blue = (pixels.long() // (256 // BINS)).unbind(-1)
    bins = ((red * BINS + green) * BINS + blue).flatten(1)
    own, foreign = (_density(bins, weights).view_as(core) for weights in (core, around))
    odds = RIM_ODDS * (CORE_ODDS / RIM_ODDS) ** core * (own + UNSEEN) / (foreign + 1e-6)
    return odds / (1 + odds)


def _density(bins: Tensor, weights: Tensor) -> Tensor:
    """For each pixel, the share of a weighted sample that has nearly its colour."""
    weights = weights.flatten(1)
    counts = weights.new_zeros(len(bins), BINS**3).scatter_add_(1, bins, weights)
    near = avg_pool3d(counts.view(-1, 1, BINS, BINS, BINS), 3, 1, 1, divisor_override=1).flatten(1)
    return ((near + 2 * counts) / 3).gather(1, bins) / weights.sum(1, keepdim=True).clamp_min(1)
