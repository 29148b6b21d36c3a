"""Every crop that training or evaluation reads, with its patches, a few at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from otfcbm.base.progress import Track, chunks
from otfcbm.base.settings import Settings
from otfcbm.data.records import Record
from otfcbm.encoders.image import ImageEncoder, Patches
from otfcbm.features.augmentation import altered, scenery_in
from otfcbm.features.crops import Crop, crop_of
from otfcbm.method.regions import find_regions
from otfcbm.method.subject import saliency

CHUNK = 8
SEARCHED_FOR_SCENERY = 600


@dataclass(frozen=True)
class Encoded:
    owners: Sequence[int]  # each crop's record
    crops: Sequence[Crop]
    patches: Patches

    @cached_property
    def images(self) -> torch.Tensor:
        return torch.from_numpy(np.stack([crop.pixels for crop in self.crops]))

    @property
    def grid(self) -> int:
        return math.isqrt(self.patches.tokens.shape[1])

    def saliency(self, row: int) -> np.ndarray:
        values = saliency(self.patches.tokens[row], self.patches.attention[row])
        return values.reshape(self.grid, self.grid).numpy()


@dataclass(frozen=True)
class CropStream:
    records: Sequence[Record]
    encoder: ImageEncoder
    settings: Settings
    augmented: bool = False  # whether some training records also get an altered copy

    def __call__(self, indices: Sequence[int], track: Track, description: str) -> Iterator[Encoded]:
        """A record's plain crop always comes before its copy."""
        for owners in track(chunks(indices, CHUNK), description):
            plain = self._plain(owners)
            yield plain
            if rows := [row for row in range(len(owners)) if self._gets_a_copy(plain, row)]:
                copies = [self._copy(plain, row) for row in rows]
                yield self._encoded([owners[row] for row in rows], copies)

    def _plain(self, owners: Sequence[int]) -> Encoded:
        return self._encoded(owners, [crop_of(self.records[i], self.settings.side) for i in owners])

    def _encoded(self, owners: Sequence[int], crops: Sequence[Crop]) -> Encoded:
        return Encoded(owners, crops, self.encoder(np.stack([crop.pixels for crop in crops])))

    def _gets_a_copy(self, plain: Encoded, row: int) -> bool:
        if not self.augmented or self.records[plain.owners[row]].split != "train":
            return False
        return plain.crops[row].checksum % 100 < 100 * self.settings.altered_share

    def _copy(self, plain: Encoded, row: int) -> Crop:
        one, patches, settings = slice(row, row + 1), plain.patches, self.settings
        seen = (plain.images[one], patches.tokens[one], patches.attention[one])
        labels = find_regions(*seen, settings.regions, settings.coherence).labels
        regions = labels.reshape(plain.grid, plain.grid).numpy()
        return altered(plain.crops[row], plain.saliency(row), regions, self._scenery, settings)

    @cached_property
    def _scenery(self) -> list[np.ndarray]:
        training = [index for index, record in enumerate(self.records) if record.split == "train"]
        spread = training[:: math.ceil(len(training) / SEARCHED_FOR_SCENERY)]
        pieces = [
            scenery_in(crop, plain.saliency(row))
            for plain in map(self._plain, chunks(spread, CHUNK))
            for row, crop in enumerate(plain.crops)
        ]
        return [piece for piece in pieces if piece is not None]
