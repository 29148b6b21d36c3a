"""Keeping what a model has learnt from out of its test figures."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from otfcbm.data.digests import DigestIndex
from otfcbm.data.records import Dataset, Record, Split
from otfcbm.data.text import some_of

MOST_NAMED = 100


def without_copies(dataset: Dataset) -> Dataset:
    """Drops copies of training records from the other splits, and of validation ones from test."""
    pairs: tuple[tuple[Split, Split], ...] = (
        ("train", "validation"),
        ("train", "test"),
        ("validation", "test"),
    )
    for earlier, later in pairs:
        if not (suspects := dataset.part(later)) or not (originals := dataset.part(earlier)):
            continue
        index = DigestIndex(_digests(originals))
        found = zip(suspects, map(index.find, _digests(suspects)), strict=True)
        copies = {
            record: f"{_name(record)}' = '{_name(originals[position])}"
            for record, position in found
            if position is not None
        }
        dataset = _without(dataset, copies, f"the {later} split, as copies of {earlier} examples")
    return dataset


def without_trained(dataset: Dataset, trained_digests: Iterable[str]) -> Dataset:
    index, tested = DigestIndex(trained_digests), dataset.part("test")
    found = zip(tested, map(index.find, _digests(tested)), strict=True)
    seen = {record: _name(record) for record, position in found if position is not None}
    return _without(dataset, seen, "the test split, as the model was trained on them")


def _digests(records: list[Record]) -> list[str]:
    assert all(record.digest for record in records)
    return [record.digest for record in records]


def _without(dataset: Dataset, names: dict[Record, str], where_and_why: str) -> Dataset:
    if not names:
        return dataset
    kept = [record for record in dataset.records if record not in names]
    listed = some_of(list(names.values()), MOST_NAMED)
    return replace(dataset, records=kept).noted(
        f"Left out of {where_and_why} ({len(names):,}): {listed}."
    )


def _name(record: Record) -> str:
    """Notes are shared with a model, so they hold no whole path and no whole text."""
    if isinstance(record.image, Path):
        return "/".join(record.image.parts[1 if record.image.is_absolute() else 0 :][-3:])
    if record.text is not None:
        return " ".join(record.text.split())[:40]
    return f"image {record.digest[:8]}"
