"""What is wrong with a data set, found before any long work starts."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track
from otfcbm.data.images import read_image
from otfcbm.data.records import PRESENT, Dataset
from otfcbm.data.text import folded

MIN_EXAMPLES = 4


def check_classes(dataset: Dataset) -> None:
    if len(dataset.classes) < 2:
        raise InputError(f"'{dataset.name}' has only one class. It needs two or more.")
    counts = Counter(record.label for record in dataset.part("train"))
    small = [
        f"'{key}' ({counts[label]})"
        for label, key in enumerate(dataset.class_keys)
        if counts[label] < MIN_EXAMPLES
    ]
    if small:
        raise InputError(
            f"Too few training examples to learn {', '.join(small[:20])}. A class needs "
            f"{MIN_EXAMPLES}, besides any held out for testing. Add some, or remove the class."
        )


def without_unreadable(dataset: Dataset, track: Track) -> Dataset:
    if not dataset.records or not dataset.has_images:
        return dataset
    kept, notes = [], []
    for record in track(dataset.records, "Checking images"):
        try:
            assert record.image is not None
            read_image(record.image)
            kept.append(record)
        except InputError as error:
            notes.append(f"Skipped, in class '{dataset.class_keys[record.label]}': {error}")
    return replace(dataset, records=kept).noted(*notes)


def concept_notes(dataset: Dataset) -> list[str]:
    """Concepts that say the same thing, that only name a class, or that no example has."""
    assert dataset.concepts is not None
    training = dataset.part("train")
    seen = sum(dataset.concept_labels([record])[0] >= PRESENT for record in training)
    class_words = {_words(name): name for name in dataset.classes}
    first_with: dict[frozenset[str], str] = {}
    notes = []
    for name, count in zip(dataset.concepts.names, np.asarray(seen), strict=True):
        words = _words(name)
        if first_with.setdefault(words, name) != name:
            notes.append(f"Duplicate concept: '{name}' says the same as '{first_with[words]}'.")
        disguised = next((c for key, c in class_words.items() if key and key <= words), None)
        if disguised:
            notes.append(f"Class name in disguise: '{name}' names the class '{disguised}'.")
        if not count:
            notes.append(f"Never seen: no training example has '{name}'.")
    return notes


def _words(name: str) -> frozenset[str]:
    """A name's words, without their order, plural endings or articles."""
    words = set(re.findall(r"\w+", folded(name))) - {"a", "an", "the", "has", "is", "of", "with"}
    return frozenset(word.removesuffix("s") for word in words)
