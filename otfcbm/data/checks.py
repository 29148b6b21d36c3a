"""What is wrong with a data set, found before any long work starts."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track, untracked
from otfcbm.data.copies import without_copies, without_trained
from otfcbm.data.digests import image_digest, text_digest
from otfcbm.data.images import read_image
from otfcbm.data.records import PRESENT, Dataset, Record
from otfcbm.data.text import folded, some_of

MIN_EXAMPLES = 4
SKIPPED = "Skipped, in class"


def check_classes(dataset: Dataset) -> None:
    if len(dataset.classes) < 2:
        raise InputError(f"'{dataset.name}' has only one class. It needs two or more.")
    counts = Counter(record.label for record in dataset.part("train"))
    # The automatic split may hold out more than one of a few; that must not be what refuses them.
    totals = Counter(record.label for record in dataset.records if dataset.split_is_automatic)
    small = [
        f"'{key}' ({counts[label]})"
        for label, key in enumerate(dataset.class_keys)
        if counts[label] < MIN_EXAMPLES and (totals[label] <= MIN_EXAMPLES or counts[label] < 2)
    ]
    if small and (skipped := [note for note in dataset.notes if note.startswith(SKIPPED)]):
        raise InputError(
            f"{len(skipped):,} files are missing or unreadable, which leaves too little to learn "
            f"{', '.join(small[:20])}. {skipped[0]}"
        )
    if small:
        raise InputError(
            f"Too few training examples to learn {', '.join(small[:20])}. A class needs "
            f"{MIN_EXAMPLES}, besides any held out for testing. Add some, or remove the class."
        )
    if dataset.class_concepts_are_means:
        _check_training_labels(dataset)


def _check_training_labels(dataset: Dataset) -> None:
    labelled = {
        record.label
        for record in dataset.part("train")
        if record.concepts is not None and not np.isnan(record.concepts).all()
    }
    if bare := [key for label, key in enumerate(dataset.class_keys) if label not in labelled]:
        raise InputError(
            f"No training example of the class {some_of(bare)} has concept labels. Label some."
        )


def checked(dataset: Dataset, track: Track = untracked) -> Dataset:
    """Every record readable and with its digest, and no training record's copy in another split."""
    return without_copies(without_unreadable(dataset, track))


def unseen(dataset: Dataset, trained_digests: Iterable[str], track: Track = untracked) -> Dataset:
    """Without the test records that a model with these digests was trained on."""
    return without_trained(_digested(dataset, dataset.part("test"), track), trained_digests)


def without_unreadable(dataset: Dataset, track: Track = untracked) -> Dataset:
    """Gives each record its digest. Only images that have none yet are decoded."""
    return _digested(dataset, dataset.records, track)


def _digested(dataset: Dataset, records: Iterable[Record], track: Track) -> Dataset:
    if not (waiting := [record for record in records if not record.digest]):
        return dataset
    read: dict[Record, Record | None] = {}
    notes = []
    for record in track(waiting, "Checking images") if dataset.has_images else waiting:
        try:
            read[record] = replace(record, digest=_digest(record))
        except InputError as error:
            read[record] = None
            notes.append(f"{SKIPPED} '{dataset.class_keys[record.label]}': {error}")
    kept = [new for record in dataset.records if (new := read.get(record, record))]
    if not kept:
        raise InputError(
            f"All {len(notes):,} image files of '{dataset.name}' are missing or unreadable. "
            f"{notes[0]} A listing's paths start from its own folder."
        )
    return replace(dataset, records=kept).noted(*notes)


def _digest(record: Record) -> str:
    """A photo is the same photo under any caption."""
    if record.image is not None:
        return image_digest(read_image(record.image))
    return text_digest(record.text or "")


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
