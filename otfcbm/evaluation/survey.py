"""Is this typical? A model's behaviour over a data set, and what a fix would change."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from otfcbm.base.progress import Track, untracked
from otfcbm.data.records import Dataset, Record
from otfcbm.evaluation.metrics import is_correct
from otfcbm.evaluation.predictions import predict
from otfcbm.evaluation.report import encoded_test_split
from otfcbm.model.model import Model


@dataclass(frozen=True, eq=False)
class Survey:
    records: list[Record]
    labels: np.ndarray  # [n]
    predicted: np.ndarray  # [n]
    activations: np.ndarray  # [n, M]
    concept_logits: np.ndarray  # [n, M]

    @property
    def correct(self) -> np.ndarray:
        return self.labels == self.predicted

    def accuracy_by_class(self) -> list[tuple[int, float, int]]:
        """(class, accuracy, examples), the worst first."""
        counts, hits = np.bincount(self.labels), np.bincount(self.labels, self.correct)
        rows = [(int(c), hits[c] / counts[c], int(counts[c])) for c in np.flatnonzero(counts)]
        return sorted(rows, key=lambda row: row[1])

    def confusions(self) -> list[tuple[tuple[int, int], int]]:
        """((true class, predicted class), count), the commonest first."""
        wrong = np.stack([self.labels, self.predicted], 1)[~self.correct]
        return Counter((true, predicted) for true, predicted in wrong.tolist()).most_common()

    def extremes(self, concept: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions of a concept's strongest examples, and of its weakest."""
        order = np.argsort(-self.concept_logits[:, concept], kind="stable")
        return order[:count], order[::-1][:count]

    def replay(self, fixed: Model) -> tuple[int, int]:
        """How many predictions a model from `fixed_model` fixes, and how many it breaks."""
        after = is_correct(fixed.network.head, self.activations, self.labels)
        return int((after & ~self.correct).sum()), int((~after & self.correct).sum())


def survey(model: Model, dataset: Dataset, track: Track = untracked) -> Survey:
    """Run a model over a data set's test split."""
    examples = encoded_test_split(model, dataset, track)
    found = predict(model.network, examples, spatial=False)
    assert found.concept_logits is not None
    winners = found.logits.argmax(1)
    return Survey(examples.records, found.labels, winners, found.activations, found.concept_logits)
