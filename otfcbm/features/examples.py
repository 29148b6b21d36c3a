"""What a batch should predict, and where."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from otfcbm.base.progress import chunks
from otfcbm.base.settings import Settings
from otfcbm.data.records import PRESENT, Dataset, Record, Split, hold_out
from otfcbm.features.table import Columns, Table
from otfcbm.method.network import Inputs
from otfcbm.method.part_readings import PartReadings

CLASSMATES = 4


@dataclass(frozen=True)
class Batch:
    inputs: Inputs
    labels: Tensor  # [B]
    shares: Tensor  # [B, named], concept labels in 0..1
    support: Tensor | None = None  # [B, K, named] in 0..1, the regions that hold each one's part
    covered: Tensor | None = None  # [B, named] bool, where all that showed of it was painted out

    @property
    def truth(self) -> Tensor:
        """[B, named], 1 for a true concept."""
        return (self.shares >= PRESENT).float()


def fitted_and_held_out(dataset: Dataset, settings: Settings) -> tuple[list[int], list[int]]:
    """The records to fit, and those to calibrate on: the data's own validation split, if any."""
    training, given = (
        [index for index, record in enumerate(dataset.records) if record.split == split]
        for split in ("train", "validation")
    )
    if given:
        return training, given
    kept, held = hold_out(dataset.part("train"), settings.validation_share, settings.seed)
    return [training[position] for position in kept], [training[position] for position in held]


def inputs_in(columns: Columns) -> Inputs:
    if "regions" not in columns:
        return Inputs(columns["summary"])
    parts = None
    if "visible" in columns:
        parts = PartReadings(*(columns[field.name] for field in fields(PartReadings)))
    return Inputs(columns["summary"], columns["regions"], columns["background"] > 0, parts)


@dataclass(frozen=True)
class Examples:
    """Some of a data set's records, with their features.

    Besides the network's inputs, a table with regions has `holds` [K, P], how surely each region
    holds each annotated part; `covered` [P], the parts painted out; and `true_colours`.
    """

    dataset: Dataset
    table: Table
    indices: Sequence[int]

    def __len__(self) -> int:
        return len(self.indices)

    def only(self, positions: Sequence[int]) -> Self:
        return replace(self, indices=[self.indices[position] for position in positions])

    def where(self, chosen: np.ndarray) -> Self:
        return self.only(np.flatnonzero(chosen).tolist())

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
        own = set(self.indices)
        training, validation = (
            replace(self, indices=[index for index in indices if index in own])
            for indices in fitted_and_held_out(self.dataset, settings)
        )
        return training, validation

    def at_most(self, each: int) -> Self:
        """The first so many of each class."""
        return self.only(sorted(i for members in self.members.values() for i in members[:each]))

    def sample(self, count: int) -> list[int]:
        """The same few positions every time."""
        return list(np.random.default_rng(0).permutation(len(self))[:count].tolist())

    def draw(self, size: int, random: np.random.Generator, each: int = CLASSMATES) -> list[int]:
        """The positions of a few examples each of some classes, all being equally likely.

        The leakage loss needs classmates in a batch, and small classes are not drowned out.
        """
        classes = random.permutation(list(self.members))[: size // each]
        each = size // len(classes)  # A class with fewer examples repeats them.
        drawn = [np.resize(random.permutation(self.members[label]), each) for label in classes]
        return random.permutation(np.concatenate(drawn)).tolist()

    def read(
        self,
        positions: Sequence[int],
        names: Sequence[str] | None = None,
        random: np.random.Generator | None = None,
    ) -> Columns:
        """Columns of the plain crops or, given a generator, of any one crop of each example."""
        return self.table.read(self.table.rows((self.indices[i] for i in positions), random), names)

    def shares(self, positions: Sequence[int]) -> Tensor:
        return torch.from_numpy(self.dataset.training_labels([self.records[i] for i in positions]))

    def batches(self, size: int = 32) -> Iterator[Batch]:
        return map(self.batch, chunks(range(len(self)), size))

    def batch(
        self,
        positions: Sequence[int],
        device: torch.device | str = "cpu",
        random: np.random.Generator | None = None,
    ) -> Batch:
        columns = {name: x.to(device) for name, x in self.read(positions, None, random).items()}
        labels = torch.tensor(self.labels[list(positions)], device=device)
        batch = Batch(inputs_in(columns), labels, self.shares(positions).to(device))
        if "holds" not in columns:
            return batch
        support, covered = columns["holds"], columns["covered"] > 0
        if self._concepts_of_parts is not None:
            parts = self._concepts_of_parts.to(device)
            support = (support @ parts).clamp_max(1)
            covered = (columns["covered"] @ parts > 0) & (support.amax(1) == 0)
        return replace(batch, support=support, covered=covered)

    @cached_property
    def _concepts_of_parts(self) -> Tensor | None:
        """[P, named], or None if every concept is its own part."""
        assert self.dataset.concepts is not None
        if not self.dataset.has_locations:
            return None
        parts = torch.tensor(self.dataset.concepts.parts)
        # A concept with no part, such as a size, may show anywhere on the subject.
        return (parts | ~parts.any(1, keepdim=True)).float().T
