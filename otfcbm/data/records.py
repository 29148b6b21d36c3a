"""The one form that every data-set reader gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import Box
from otfcbm.data.text import some_of

Split = Literal["train", "validation", "test"]
PRESENT = 0.5  # From this label or activation up, a concept counts as being there.
NOISY_LABEL_WEIGHT = 0.65


@dataclass(frozen=True, eq=False)
class Record:
    label: int
    image: Path | np.ndarray | None = None
    text: str | None = None
    split: Split = "train"
    box: Box | None = None
    points: np.ndarray | None = None  # [n, 3]: a visible part's index, then x and y as fractions
    concepts: np.ndarray | None = None  # [M] in 0..1, this record's own labels; NaN is unknown
    described: np.ndarray | None = None  # [M], a second source of them, for measuring only
    digest: str = ""  # of its content, once `checks` has read it


@dataclass(frozen=True, eq=False)
class Concepts:
    keys: tuple[str, ...]  # the data's own names
    names: tuple[str, ...]  # names for people, and for the text encoder
    groups: tuple[str, ...]  # concepts that are alternatives share one, as "wing colour"; or ""
    parts: np.ndarray  # [M, P] bool, the parts on which each concept shows; may be none
    exclusive: tuple[bool, ...] = ()  # true where exactly one of the group holds; empty is none

    @classmethod
    def plain(cls, keys: Sequence[str], names: Sequence[str]) -> Self:
        """Concepts that are each their own part."""
        return cls(tuple(keys), tuple(names), ("",) * len(keys), np.eye(len(keys), dtype=bool))

    def __len__(self) -> int:
        return len(self.keys)


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    records: Sequence[Record]
    class_keys: tuple[str, ...]
    classes: tuple[str, ...]
    concepts: Concepts | None = None
    class_concepts: np.ndarray | None = None  # [C, M], the share of a class that has each concept
    model_labelled: bool = False
    boxes_are_found: bool = False  # by a model, rather than given with the data
    credit: str = ""
    notes: tuple[str, ...] = field(default=())  # what the reader left out or found suspicious
    own_labels_are_noisy: bool = False  # one person's each, beside the class's from many people
    split_is_automatic: bool = False  # the data gave none
    class_concepts_are_means: bool = False  # of the records' own labels, rather than given

    @property
    def has_images(self) -> bool:
        return self.records[0].image is not None

    @property
    def has_text(self) -> bool:
        return self.records[0].text is not None

    @property
    def has_boxes(self) -> bool:
        return not self.boxes_are_found and any(record.box for record in self.records)

    @property
    def has_locations(self) -> bool:
        return any(record.points is not None for record in self.records)

    def part(self, split: Split) -> list[Record]:
        return [record for record in self.records if record.split == split]

    def own_labels(self, records: Sequence[Record], described: bool = False) -> np.ndarray:
        """[n, M] in 0..1: each record's own labels, and NaN where it has none."""
        assert self.concepts is not None
        labels = np.full((len(records), len(self.concepts)), np.nan, np.float32)
        for row, record in zip(labels, records, strict=True):
            if (own := record.described if described else record.concepts) is not None:
                row[:] = own
        return labels

    def concept_labels(self, records: Sequence[Record]) -> np.ndarray:
        """[n, M] in 0..1, the surest labels: a record's own if they are sound, else its class's."""
        return self._blended(records, 0 if self.own_labels_are_noisy else 1)

    def training_labels(self, records: Sequence[Record]) -> np.ndarray:
        """The same, but with noisy labels of a record's own averaged in."""
        return self._blended(records, NOISY_LABEL_WEIGHT if self.own_labels_are_noisy else 1)

    def _blended(self, records: Sequence[Record], own_weight: float) -> np.ndarray:
        assert self.class_concepts is not None
        usual = self.class_concepts[[record.label for record in records]]
        own = self.own_labels(records)
        return np.where(np.isnan(own), usual, own_weight * own + (1 - own_weight) * usual)

    def with_concepts(self, chosen: Sequence[int]) -> Self:
        """The same data, with only these concepts and in this order."""
        old, index = self.concepts, list(chosen)
        assert old is not None and self.class_concepts is not None
        keys, names, groups = (
            tuple(column[i] for i in index) for column in (old.keys, old.names, old.groups)
        )
        parts = old.parts[index] if self.has_locations else np.eye(len(index), dtype=bool)

        def kept(labels: np.ndarray | None) -> np.ndarray | None:
            return None if labels is None else labels[index]

        exclusive = tuple(old.exclusive[i] for i in index) if old.exclusive else ()
        return replace(
            self,
            concepts=Concepts(keys, names, groups, parts, exclusive),
            class_concepts=self.class_concepts[:, index],
            records=[
                replace(record, concepts=kept(record.concepts), described=kept(record.described))
                for record in self.records
            ],
        )

    def without_concepts(self) -> Self:
        records = [
            replace(record, points=None, concepts=None, described=None) for record in self.records
        ]
        bare = replace(self, records=records, concepts=None, class_concepts=None)
        return replace(bare, class_concepts_are_means=False, own_labels_are_noisy=False)

    def without_locations(self) -> Self:
        """No points, and each concept its own part, for a model to locate."""
        assert self.concepts is not None
        concepts = replace(self.concepts, parts=np.eye(len(self.concepts), dtype=bool))
        records = [replace(record, points=None) for record in self.records]
        return replace(self, records=records, concepts=concepts)

    def with_class_means(self) -> Self:
        """Class labels from the training records' own, to stand in wherever those are unknown.

        A class or a concept with no label at all is refused. Where a class has none for one
        concept, the other classes' mean stands in, and a note says so.
        """
        assert self.concepts is not None
        sums, counts = self._label_totals(self.part("train"))
        if len(untrained := np.flatnonzero(~counts.any(1))):  # Data may be for testing only.
            sums[untrained], counts[untrained] = (
                totals[untrained] for totals in self._label_totals(self.records)
            )
        known = counts > 0
        for kind, keys, axis in (("class", self.class_keys, 1), ("concept", self.concepts.keys, 0)):
            if bare := [keys[index] for index in np.flatnonzero(~known.any(axis))]:
                raise InputError(
                    f"There are no concept labels to learn for the {kind} {some_of(bare)}. Label "
                    f"some of its examples, with 0 where a concept is absent, or remove it."
                )
        means = sums / np.maximum(counts, 1)
        means = np.where(known, means, means.sum(0) / known.sum(0)).astype(np.float32)
        notes = [
            f"Unknown for the class '{key}', so given the other classes' mean: "
            f"{some_of([self.concepts.keys[index] for index in np.flatnonzero(~row)])}."
            for key, row in zip(self.class_keys, known, strict=True)
            if not row.all()
        ]
        filled = replace(self, class_concepts=means, class_concepts_are_means=True)
        return filled.noted(*(note for note in notes if note not in self.notes))

    def _label_totals(self, records: Sequence[Record]) -> tuple[np.ndarray, np.ndarray]:
        """[C, M] twice: the sum of each class's known labels, and how many they are."""
        assert self.concepts is not None
        sums, counts = np.zeros((2, len(self.classes), len(self.concepts)), np.float32)
        for record in records:
            if record.concepts is not None:
                sums[record.label] += np.nan_to_num(record.concepts)
                counts[record.label] += ~np.isnan(record.concepts)
        return sums, counts

    def noted(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))


def hold_out(records: Sequence[Record], share: float, seed: int) -> tuple[list[int], list[int]]:
    """Indices to keep and to hold out: a seeded share of each class, and at least one of each."""
    labels = np.array([record.label for record in records])
    order = np.random.default_rng(seed).permutation(len(records))
    held: set[int] = set()
    for label in np.unique(labels):
        members = order[labels[order] == label]
        held.update(members[: min(len(members) - 1, max(1, round(share * len(members))))].tolist())
    return [index for index in range(len(records)) if index not in held], sorted(held)
