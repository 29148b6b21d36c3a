"""What was understood of a data set, to be shown before any long work."""

from collections import Counter
from typing import get_args

from otfcbm.data.records import Dataset, Split
from otfcbm.data.text import some_of

MOST_ROWS = 20


def describe(dataset: Dataset) -> str:
    """Its classes, the counts in each split, its concepts, and what was left out."""
    counts = Counter((record.label, record.split) for record in dataset.records)
    totals = Counter(record.split for record in dataset.records)
    splits = [split for split in get_args(Split) if totals[split]]
    sizes = ", ".join(f"{totals[split]:,} {split}" for split in splits) or "no examples"
    origin = "split automatically" if dataset.split_is_automatic else "split as given"
    lines = [f"{dataset.name}: {len(dataset.classes):,} classes; {sizes} ({origin})."]
    for label, name in enumerate(dataset.classes[:MOST_ROWS]):
        lines.append(
            f"  {name}: {', '.join(f'{counts[label, split]:,} {split}' for split in splits)}"
        )
    if len(dataset.classes) > MOST_ROWS:
        lines.append(f"  and {some_of(dataset.classes[MOST_ROWS:], 5)}")
    return "\n".join([*lines, _concepts(dataset), *dataset.notes])


def _concepts(dataset: Dataset) -> str:
    if dataset.concepts is None:
        return "No concepts are given."
    groups = {group for group in dataset.concepts.groups if group}
    grouped = f" in {len(groups)} groups" if groups else ""
    if dataset.class_concepts is None or dataset.model_labelled:
        labels = "labelled by a model"
    elif own := sum(record.concepts is not None for record in dataset.records):
        labels = f"with labels for {own:,} examples"
    else:
        labels = "with labels for each class"
    return f"{len(dataset.concepts):,} concepts{grouped}, {labels}."
