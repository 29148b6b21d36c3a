"""What a batch should predict, and where."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from otfcbm.base.settings import Settings
from otfcbm.data.records import PRESENT, Dataset, Record, Split, hold_out
from otfcbm.features.table import Rows, Table
from otfcbm.method.network import Inputs

CLASSMATES = 4


@dataclass(frozen=True)
class Batch:
    inputs: Inputs
    labels: Tensor  # [B]
    shares: Tensor  # [B, M], concept labels in 0..1
    support: Tensor | None = None  # [B, K, M] in 0..1, the regions that hold each concept's part
    covered: Tensor | None = None  # [B, M] bool, where all that showed of the part was painted out

    @property
    def truth(self) -> Tensor:
        """[B, M], 1 for a true concept."""
        return (self.shares >= PRESENT).float()


@dataclass(frozen=True)
class Examples:
    """Some of a data set's records, with their features."""

    dataset: Dataset
    table: Table
    indices: Sequence[int]

    def __len__(self) -> int:
        return len(self.indices)

    def only(self, positions: Sequence[int]) -> Self:
        return replace(self, indices=[self.indices[position] for position in positions])

    @cached_property
    def records(self) -> list[Record]:
        return [self.dataset.records[index] for index in self.indices]

    @cached_property
    def labels(self) -> np.ndarray:
        return np.array([record.label for record in self.records])

    @cached_property
    def members(self) -> dict[int, np.ndarray]:
        """The positions of each class's examples."""
        return {
            int(label): np.flatnonzero(self.labels == label) for label in np.unique(self.labels)
        }

    def part(self, split: Split) -> Self:
        return self.only([i for i, record in enumerate(self.records) if record.split == split])

    def training_and_validation(self, settings: Settings) -> tuple[Self, Self]:
        """The training split, divided into what is fitted and what is held out to calibrate."""
        training = self.part("train")
        kept, held = hold_out(training.records, settings.validation_share, settings.seed)
        return training.only(kept), training.only(held)

    def draw(self, size: int, random: np.random.Generator) -> list[int]:
        """The positions of a few examples each of some classes, all being equally likely.

        The leakage loss needs classmates in a batch, and small classes are not drowned out.
        """
        classes = random.permutation(list(self.members))[: size // CLASSMATES]
        each = size // len(classes)  # A class with fewer examples repeats them.
        drawn = [np.resize(random.permutation(self.members[label]), each) for label in classes]
        return random.permutation(np.concatenate(drawn)).tolist()

    @cached_property
    def _concepts_of_parts(self) -> Tensor | None:
        """[P, M], or None if every concept is its own part."""
        assert self.dataset.concepts is not None
        if not self.dataset.has_locations:
            return None
        parts = torch.tensor(self.dataset.concepts.parts)
        # A concept with no part, such as a size, may show anywhere on the subject.
        return (parts | ~parts.any(1, keepdim=True)).float().T

    def batch(
        self,
        positions: Sequence[int],
        device: torch.device | str = "cpu",
        random: np.random.Generator | None = None,
    ) -> Batch:
        indices = [self.indices[position] for position in positions]
        records = [self.dataset.records[index] for index in indices]
        columns = vars(self.table.read(indices, random))
        rows = Rows(**{name: x.to(device) for name, x in columns.items() if x is not None})
        labels = torch.tensor([record.label for record in records], device=device)
        shares = torch.tensor(self.dataset.concept_labels(records), device=device)
        if rows.holds is None or rows.covered is None:
            return Batch(rows.inputs, labels, shares)
        support, covered = rows.holds, rows.covered > 0
        if self._concepts_of_parts is not None:
            parts = self._concepts_of_parts.to(device)
            support = (rows.holds @ parts).clamp_max(1)
            covered = (rows.covered @ parts > 0) & (support.amax(1) == 0)
        return Batch(rows.inputs, labels, shares, support, covered)
