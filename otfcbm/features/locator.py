"""Where concepts and parts show, for images without part annotations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, normalize, one_hot

from otfcbm.base.progress import Track, chunks
from otfcbm.base.settings import Settings
from otfcbm.data.records import Dataset
from otfcbm.encoders.image import ImageEncoder, Patches
from otfcbm.features.cache import cached_pictures
from otfcbm.features.concept_scores import records_to_label, subject_patches
from otfcbm.features.crops import crop_of
from otfcbm.features.prompts import Prompts
from otfcbm.method.regions import Regions, region_means

RIDGE = 100.0
RIVALRY = 0.4
SHARPNESS = 3.0
MAP_SHARPNESS = 2.5
ON_SUBJECT = 0.3


@dataclass(frozen=True)
class Locator:
    to_siglip: Tensor  # [D, T], from a unit-length token to SigLIP's embedding of its patch
    weights: Tensor  # [D, named], and on to how much it looks like each concept
    settings: Settings
    _of_things: dict[tuple[str, ...], Tensor] = field(default_factory=dict)

    def __call__(self, patches: Patches, regions: Regions) -> Tensor:
        """[B, K, named] in 0..1: 1 for the subject's region most likely to hold each concept."""
        k, tokens = regions.background.shape[1], patches.tokens
        scores = region_means(regions.labels, _varying(normalize(tokens, dim=-1)), k) @ self.weights
        scores = scores / scores.std(1, keepdim=True).clamp_min(1e-6)
        # A striking region, such as a head, would otherwise draw every concept to itself.
        scores = scores - RIVALRY * (2 * scores).logsumexp(2, keepdim=True)
        sizes = one_hot(regions.labels, k).sum(1)
        away = (
            region_means(regions.labels, subject_patches(patches)[..., None].float(), k)
            < ON_SUBJECT
        )
        scores = scores + sizes.log()[..., None] - 10 * away
        return (SHARPNESS * (scores - scores.amax(1, keepdim=True))).exp()

    def maps(self, patches: Patches, things: Sequence[str]) -> Tensor:
        """[B, things, N]: a weight for each patch of the subject. Colour words play no part."""
        if (key := tuple(things)) not in self._of_things:
            self._of_things[key] = self.to_siglip @ Prompts(things, self.settings).parts().T
        scores = _varying(normalize(patches.tokens, dim=-1)) @ self._of_things[key]
        scores = scores / scores.std(1, keepdim=True).clamp_min(1e-6)
        return (
            (MAP_SHARPNESS * scores).softmax(1) * (subject_patches(patches)[..., None] + 1e-6)
        ).mT


def fit_locator(
    dataset: Dataset, settings: Settings, encoder: ImageEncoder, track: Track
) -> Locator | None:
    """Regress SigLIP's patch similarities on the encoder's tokens. None for CLIP, which has none.

    SigLIP's own maps are noisy and cost an encoder pass an image. The regression keeps what is
    consistent in a sample of them, and then serves every image.
    """
    assert dataset.concepts is not None
    pictures = cached_pictures(settings.text_encoder)
    records = [dataset.records[index] for index in records_to_label(dataset, settings)]
    gram = moments = torch.zeros(())
    for part in track(chunks(records, 8), "Locating concepts"):
        pixels = np.stack([crop_of(record, settings.side).pixels for record in part])
        if (patches := pictures(pixels).get("patches")) is None:
            return None
        tokens = _varying(normalize(encoder(pixels).tokens, dim=-1))
        x, y = tokens.flatten(0, 1), _regridded(patches, tokens.shape[1]).flatten(0, 1)
        gram, moments = gram + x.T @ x, moments + x.T @ y
    to_siglip = torch.linalg.solve(gram + RIDGE * torch.eye(len(gram)), moments)
    weights = to_siglip @ Prompts(dataset.concepts.names, settings).places().T
    return Locator(to_siglip, weights, settings)


def _varying(patches: Tensor) -> Tensor:
    """What an image's patches [B, N, D] share says what it is of, not where anything is."""
    return patches - patches.mean(1, keepdim=True)


def _regridded(patches: Tensor, count: int) -> Tensor:
    grid = patches.transpose(1, 2).unflatten(2, (math.isqrt(patches.shape[1]), -1))
    return interpolate(grid, size=math.isqrt(count), mode="bilinear").flatten(2).transpose(1, 2)
