"""Is this typical? A model's behaviour over a data set, and what a fix would change."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch

from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track, untracked
from otfcbm.data.checks import without_unreadable
from otfcbm.data.records import Dataset, Record
from otfcbm.evaluation.held_out import aligned, encoded_for, held_out_data
from otfcbm.evaluation.predictions import predict, unfamiliar_flags
from otfcbm.model.model import Model


@dataclass(frozen=True, eq=False)
class Survey:
    records: list[Record]
    labels: np.ndarray  # [n]
    predicted: np.ndarray  # [n]
    activations: np.ndarray  # [n, M]
    concept_logits: np.ndarray  # [n, M]
    unfamiliar: np.ndarray  # [n] bool; `predicted` is then only the nearest class
    skipped: tuple[str, ...]  # a line for each file that could not be read

    @property
    def correct(self) -> np.ndarray:
        return self.labels == self.predicted

    def accuracy_by_class(self) -> list[tuple[int, float, int]]:
        """(class, accuracy, examples), the worst first."""
        counts, hits = np.bincount(self.labels), np.bincount(self.labels, self.correct)
        rows = [(int(c), hits[c] / counts[c], int(counts[c])) for c in np.flatnonzero(counts)]
        return sorted(rows, key=lambda row: row[1])

    def confusions(self) -> list[tuple[tuple[int, int], int]]:
        """((true class, predicted class), count), the commonest first, of familiar examples."""
        wrong = np.stack([self.labels, self.predicted], 1)[~self.correct & ~self.unfamiliar]
        return Counter((true, predicted) for true, predicted in wrong.tolist()).most_common()

    def extremes(self, concept: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions of a concept's strongest examples, and of its weakest."""
        order = np.argsort(-self.concept_logits[:, concept], kind="stable")
        return order[:count], order[::-1][:count]

    def predicted_by(self, fixed: Model) -> np.ndarray:
        """[n]: the classes that a model from `fixed_model` gives the same examples."""
        parts = torch.from_numpy(self.activations).split(256)
        return torch.cat([fixed.network.head(part).argmax(1) for part in parts]).numpy()

    def replay(self, fixed: Model) -> tuple[int, int]:
        """How many predictions a model from `fixed_model` fixes, and how many it breaks."""
        after = self.predicted_by(fixed) == self.labels
        return int((after & ~self.correct).sum()), int((~after & self.correct).sum())


def survey(
    model: Model, dataset: Dataset, track: Track = untracked, *, everything: bool = False
) -> Survey:
    """Run a model over a data set's test split or, with `everything`, over all of it.

    Args:
        model: The model.
        dataset: From `read_dataset`.
        track: Wraps each long loop, to show progress.
        everything: Include the training and validation splits.

    Example:
        survey(model, read_dataset("photos/")).confusions()
    """
    if (lacking := missing_class(model, dataset)) is not None:
        raise InputError(
            f"'{dataset.name}' is data for another model: '{model.name}' has no class '{lacking}'."
        )
    chosen = (
        aligned(model, without_unreadable(dataset, track))
        if everything
        else held_out_data(model, dataset, track)
    )
    examples = encoded_for(model, chosen, track)
    found = predict(model.network, examples, spatial=False)
    assert found.concept_logits is not None
    return Survey(
        examples.records,
        found.labels,
        found.logits.argmax(1),
        found.activations,
        found.concept_logits,
        unfamiliar_flags(model.statistics, examples, found),
        examples.dataset.notes[len(dataset.notes) :],
    )


def missing_class(model: Model, dataset: Dataset) -> str | None:
    """The first of the data's classes that the model lacks."""
    for key in dataset.class_keys:
        try:
            model.class_index(key)
        except InputError:
            return key
    return None
