"""What the tests that alter photos share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from otfcbm.base.progress import Track
from otfcbm.data.records import Dataset, Record
from otfcbm.evaluation.predictions import Predictions
from otfcbm.model.explanation import Explanation
from otfcbm.model.model import Model

T = TypeVar("T")


class InapplicableError(Exception):
    """A test cannot be run on this model or data. The message says why, for the report."""


def sampled(items: Sequence[T], count: int) -> list[T]:
    return [items[index] for index in np.random.default_rng(0).permutation(len(items))[:count]]


@dataclass(frozen=True)
class Trial:
    model: Model
    dataset: Dataset
    records: Sequence[Record]
    found: Predictions  # on the unaltered records
    sample: int
    scenes: Sequence[Path]  # pictures that no training has seen, as backgrounds and covers
    track: Track

    def rows(self, description: str, among: Sequence[int] | None = None) -> Iterable[int]:
        rows = range(len(self.records)) if among is None else among
        return self.track(sampled(rows, self.sample), description)

    def explain(self, row: int) -> Explanation:
        return self.model.explain(self.records[row].image, box=self.records[row].box)

    def scene(self, row: int) -> Path | None:
        if not self.scenes:
            return None
        return self.scenes[int(np.random.default_rng(row).integers(len(self.scenes)))]
