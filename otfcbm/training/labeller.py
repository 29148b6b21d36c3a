"""A pretrained model's guess at which concepts an example has, and where."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, normalize

from otfcbm.data.records import Dataset, Record
from otfcbm.encoders.sentence import shared_sentence_encoder
from otfcbm.encoders.siglip import PhraseEncoder
from otfcbm.method.regions import Regions, region_means
from otfcbm.settings import Settings
from otfcbm.training.cache import Features, cached_pictures, cached_texts
from otfcbm.training.views import plain_view

LOCATION_SHARPNESS = 3.0


class Labeller:
    """Compares examples with concept names: images by SigLIP or CLIP, text by its embedding."""

    def __init__(self, names: Sequence[str], settings: Settings) -> None:
        self._names, self._settings = names, settings

    def similarities(self, records: Sequence[Record]) -> np.ndarray:
        """[B, M]. Only comparisons within one concept's column mean anything."""
        settings = self._settings
        if records[0].image is None:
            encode = cached_texts(settings.sentence_encoder, shared_sentence_encoder)
            return (encode([record.text or "" for record in records]) @ self._topics.T).numpy()
        pixels = np.stack([plain_view(record, settings.side, 0).pixels for record in records])
        return (self._pictures(pixels)["image"] @ self._phrases.T).numpy()

    def locate(self, pixels: np.ndarray, regions: Regions) -> Tensor:
        """[B, K, M] in 0..1: 1 for the foreground region that looks most like each concept."""
        patches = self._pictures(pixels).get("patches")
        batch, k = regions.background.shape
        if patches is None:
            return torch.zeros(batch, k, len(self._names))
        maps = (patches @ self._phrases.T).transpose(1, 2)
        maps = maps.unflatten(2, (math.isqrt(maps.shape[2]), -1))
        maps = interpolate(maps, size=math.isqrt(regions.labels.shape[1]), mode="bilinear")
        scores = region_means(regions.labels, maps.flatten(2).transpose(1, 2), k)
        scores = scores / scores.std(1, keepdim=True).clamp_min(1e-6)
        scores = scores - 10 * regions.background[..., None]
        return (LOCATION_SHARPNESS * (scores - scores.amax(1, keepdim=True))).exp()

    @cached_property
    def _pictures(self) -> Callable[[np.ndarray], Features]:
        return cached_pictures(self._settings.text_encoder)

    @cached_property
    def _phrases(self) -> Tensor:
        """Centred, which leaves what sets each concept apart from the rest."""
        subject = self._settings.subject
        prompts = [f"a photo of {subject} with {name}." for name in self._names]
        embeddings = cached_texts(self._settings.text_encoder, PhraseEncoder)(prompts)
        return normalize(embeddings - embeddings.mean(0))

    @cached_property
    def _topics(self) -> Tensor:
        return cached_texts(self._settings.sentence_encoder, shared_sentence_encoder)(self._names)


def records_to_label(dataset: Dataset, settings: Settings) -> list[int]:
    """Every text, but only some images of each class: an image costs an encoder pass."""
    if not dataset.has_images:
        return list(range(len(dataset.records)))
    members = defaultdict(list)
    for index, record in enumerate(dataset.records):
        if record.split == "train":
            members[record.label].append(index)
    return sorted(i for indices in members.values() for i in indices[: settings.labelled_per_class])
