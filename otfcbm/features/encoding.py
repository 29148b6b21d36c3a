"""From records to a table of features, through the cache."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from otfcbm.base.progress import Track, chunks, untracked
from otfcbm.base.settings import Settings
from otfcbm.data.records import Dataset
from otfcbm.encoders.image import Patches
from otfcbm.encoders.loading import image_encoder
from otfcbm.encoders.sentence import shared_sentence_encoder
from otfcbm.features.cache import CachedEncoder, cached_texts
from otfcbm.features.crops import View, occluded_view, plain_view, swapped_view
from otfcbm.features.examples import Examples
from otfcbm.features.locator import fit_locator
from otfcbm.features.table import Rows, Table
from otfcbm.method.regions import find_regions
from otfcbm.method.subject import saliency

CHUNK = 8


def encode_dataset(
    dataset: Dataset, settings: Settings, *, for_training: bool = False, track: Track = untracked
) -> Examples:
    """With `for_training`, training records get augmented views, and locations if they lack any."""
    encoder = _Encoder(dataset, settings, for_training, track)
    for indices in track(chunks(range(len(dataset.records)), CHUNK), "Encoding"):
        encoder.add(indices)
    return Examples(dataset, encoder.table, range(len(dataset.records)))


class _Encoder:
    def __init__(
        self, dataset: Dataset, settings: Settings, for_training: bool, track: Track
    ) -> None:
        assert dataset.concepts is not None
        self.dataset, self.settings, self.for_training = dataset, settings, for_training
        self.part_count = dataset.concepts.parts.shape[1]
        self.table = Table(len(dataset.records))
        guess = for_training and settings.locations != "none" and not dataset.has_locations
        self.locator = (
            fit_locator(dataset, settings, track) if guess and settings.has_regions else None
        )
        if dataset.has_images:
            self.dino = CachedEncoder(image_encoder(settings.image_encoder))
        if dataset.has_text:
            self.sentences = cached_texts(settings.sentence_encoder, shared_sentence_encoder)

    def add(self, indices: Sequence[int]) -> None:
        settings, records = self.settings, [self.dataset.records[index] for index in indices]
        views = [
            plain_view(r, settings.side, self.part_count) for r in records if r.image is not None
        ]
        if not settings.has_regions:
            summaries = [self.dino(np.stack([view.pixels for view in views])).cls] if views else []
            if self.dataset.has_text:
                summaries.append(self.sentences([record.text or "" for record in records]))
            self.table.append(indices, Rows(torch.cat(summaries, 1)))
            return
        varied = [row for row, r in enumerate(records) if self.for_training and r.split == "train"]
        patches, regions = self._add_views(indices, views, settings.region_seeds if varied else 1)
        extra = []
        for row in varied if self.dataset.has_locations else ():
            # Drawn by content, so that adding other images does not change which are encoded again.
            view, grid = views[row], regions[row].numpy()
            draw = int(view.pixels.sum()) % 100
            if draw < 100 * settings.occluded_share:
                extra.append((indices[row], occluded_view(view, grid)))
            if 99 - draw < 100 * settings.swapped_share:
                salient = saliency(patches.tokens[row], patches.attention[row]).reshape(grid.shape)
                extra.append((indices[row], swapped_view(view, salient.numpy())))
        if extra:
            owners, altered = zip(*extra, strict=True)
            self._add_views(owners, altered, settings.region_seeds)

    def _add_views(
        self, indices: Sequence[int], views: Sequence[View], seeds: int
    ) -> tuple[Patches, Tensor]:
        """Adds a row for each view and seed. Returns seed 0's regions [B, rows, columns] too."""
        pixels = np.stack([view.pixels for view in views])
        patches, k = self.dino(pixels), self.settings.regions
        parts = torch.from_numpy(np.stack([view.parts for view in views])).flatten(1, 2).float()
        covered = torch.from_numpy(np.stack([view.covered for view in views]))
        images, coherence = torch.from_numpy(pixels), self.settings.coherence
        labels = []
        for seed in range(seeds):
            found = find_regions(images, patches.tokens, patches.attention, k, coherence, seed)
            if self.locator is None:
                holds = (one_hot(found.labels, k).float().transpose(1, 2) @ parts).clamp_max(1)
            else:
                holds = self.locator(patches.tokens, found)
            rows = Rows(patches.cls, found.features, found.background, holds, covered)
            self.table.append(indices, rows)
            labels.append(found.labels)
        return patches, labels[0].reshape(len(views), *views[0].parts.shape[:2])
