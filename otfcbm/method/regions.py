"""From an image's patches to its K regions, and which of them are background."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from otfcbm.method.colour import COLOUR_BINS, patch_colours
from otfcbm.method.kmeans import kmeans

BACKGROUND_SHARE = 0.7
EXTRA_FEATURES = COLOUR_BINS + 4


@dataclass(frozen=True)
class Regions:
    """Regions are numbered from the most attended to the least."""

    labels: Tensor  # [B, N], the region of each patch
    features: Tensor  # [B, K, D + EXTRA_FEATURES]: mean token, colours, place, size, attention
    background: Tensor  # [B, K] bool


def find_regions(
    images: Tensor, tokens: Tensor, attention: Tensor, k: int, coherence: float, seed: int = 0
) -> Regions:
    """Group the patch tokens [B, N, D] of square RGB images [B, side, side, 3].

    `coherence` is the distance, among unit-length tokens, that the image's width counts for.
    """
    batch, count, _ = tokens.shape
    grid = math.isqrt(count)
    steps = (torch.arange(grid, device=tokens.device) + 0.5) / grid - 0.5
    places = torch.cartesian_prod(steps, steps).expand(batch, -1, -1)
    labels = kmeans(torch.cat([normalize(tokens, dim=-1), coherence * places], -1), k, seed=seed)

    attention = normalize(attention, p=1).clamp_min(1e-8)
    ranks = region_means(labels, attention[..., None], k)[..., 0].argsort(1, descending=True)
    labels = ranks.argsort(1).gather(1, labels)

    mean_attention = region_means(labels, attention[..., None], k)
    features = [
        # Weighted by attention, so that a small eye is not lost in a large head.
        region_means(labels, tokens * attention[..., None], k) / mean_attention,
        region_means(labels, patch_colours(images, grid), k).sqrt(),
        region_means(labels, places, k),
        one_hot(labels, k).sum(1)[..., None].log(),
        mean_attention.log(),
    ]
    return Regions(labels, torch.cat(features, -1), background_prior(labels, attention, k))


def region_means(labels: Tensor, values: Tensor, k: int) -> Tensor:
    """The mean [B, K, D] of patch values [B, N, D] in each region."""
    members = one_hot(labels, k).to(values.dtype).transpose(1, 2)
    return members @ values / members.sum(2, keepdim=True)


def background_prior(labels: Tensor, attention: Tensor, k: int) -> Tensor:
    """[B, K]: true where over 70% of a region's patches have less than the median attention."""
    ignored = attention < attention.quantile(0.5, dim=1, keepdim=True)
    return region_means(labels, ignored[..., None].double(), k)[..., 0] > BACKGROUND_SHARE
