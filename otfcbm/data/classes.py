"""From examples with class names to a data set with numbered classes and a test split."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from otfcbm.data.records import Dataset, Record
from otfcbm.data.splits import stable_test_indices
from otfcbm.data.text import class_name


class Entry(NamedTuple):
    class_key: str
    record: Record
    identity: str = ""  # what decides its automatic split; it must survive moving the data


def labelled_dataset(name: str, entries: Iterable[Entry]) -> Dataset:
    """With nothing to test on, the validation split is the test; with neither, one is drawn."""
    entries = list(entries)
    keys = tuple(sorted({entry.class_key for entry in entries}))
    label_of = {key: label for label, key in enumerate(keys)}
    records = [replace(entry.record, label=label_of[entry.class_key]) for entry in entries]
    given = {record.split for record in records}
    tested: set[int] = set()
    if given == {"train"}:
        tested = stable_test_indices(records, [entry.identity for entry in entries])
    elif "test" not in given:
        tested = {index for index, record in enumerate(records) if record.split == "validation"}
    for index in tested:
        records[index] = replace(records[index], split="test")
    names = distinct_names(keys, [class_name(key) for key in keys])
    return Dataset(name, records, keys, names, split_is_automatic=given == {"train"})


def distinct_names(keys: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    """The names, with the key added where two would look the same."""
    counts = Counter(names)
    return tuple(
        name if counts[name] == 1 else f"{name} ({key})"
        for key, name in zip(keys, names, strict=True)
    )
