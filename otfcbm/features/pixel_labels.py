"""Labels for colour words, from the pixels of the part that each one names."""

from dataclasses import replace

import numpy as np

from otfcbm.base.progress import chunks
from otfcbm.features.examples import Examples
from otfcbm.method.colour_names import NAMES
from otfcbm.method.wiring import Wiring

ENOUGH, SHARPNESS = 0.35, 14.0  # A part has a colour when this share of its pixels does.


def with_pixel_labels(examples: Examples, wiring: Wiring) -> Examples:
    """In place of a model's guesses, which give a black nose to any animal with black fur."""
    dataset, concepts = examples.dataset, wiring.colour_concepts
    if not dataset.model_labelled or not concepts:
        return examples
    on = [wiring.parts[j] for j in concepts]
    names = [NAMES.index(wiring.colours[j]) for j in concepts]
    records = list(dataset.records)
    for positions in chunks(range(len(examples)), 256):
        read = examples.read(positions, ("shades", "visible"))
        coloured = (SHARPNESS * (read["shades"][:, on, 2, names] - ENOUGH)).sigmoid()
        labels = dataset.own_labels([examples.records[position] for position in positions])
        labels[:, concepts] = np.asarray(coloured * read["visible"][:, on])
        for position, own in zip(positions, labels, strict=True):
            records[examples.indices[position]] = replace(examples.records[position], concepts=own)
    return replace(examples, dataset=replace(dataset, records=records).with_class_means())
