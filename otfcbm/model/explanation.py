"""Why a model decided as it did on one input. Immutable: an edit gives a new one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from scipy.special import softmax

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import Box
from otfcbm.data.names import Key
from otfcbm.method.interventions import smallest_flip, value_of_checking
from otfcbm.model.spatial import Plan, Spatial, frozen

if TYPE_CHECKING:
    from otfcbm.model.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """K regions, M concepts, C classes. A model without regions has None in the spatial fields."""

    model: Model
    image: np.ndarray | None  # the upright RGB photo, at its working size
    text: str | None
    layout: Spatial | None
    detected: np.ndarray  # [M], the model's own activations, before any edit
    unfamiliar: bool  # true when the input is unlike the training data
    edits: Mapping[int, float] = field(default_factory=lambda: MappingProxyType({}))

    @property
    def box(self) -> Box | None:
        """(x0, y0, x1, y1), fractions of `image`: the part of it that the model saw."""
        return self.layout.box if self.layout else None

    @property
    def regions(self) -> np.ndarray | None:
        """[rows, columns], the region of each patch, spanning `box`."""
        return self.layout.regions if self.layout else None

    @property
    def background(self) -> np.ndarray | None:
        """[K] bool."""
        return self.layout.background if self.layout else None

    @property
    def plan(self) -> np.ndarray | None:
        """[K, M], the background-suppressed transport plan. It takes no part in the prediction."""
        return self.layout.plan.mass if self.layout else None

    @property
    def alignment(self) -> np.ndarray | None:
        """[K, M], the velocity alignment; higher is better."""
        return self.layout.alignment if self.layout else None

    @property
    def evidence(self) -> np.ndarray | None:
        """[K, M] in 0..1: the alignment, calibrated like the activations. Heatmaps show this."""
        return self.layout.evidence if self.layout else None

    @property
    def spatial(self) -> Spatial:
        if self.layout is None:
            raise InputError(f"The model '{self.model.name}' has no regions.")
        return self.layout

    @cached_property
    def activations(self) -> np.ndarray:
        """[M] in 0..1, the head's only input."""
        values = self.detected.copy()
        values[list(self.edits)] = list(self.edits.values())
        return frozen(values)

    @cached_property
    def contributions(self) -> np.ndarray:
        """[M, C]: what each concept adds to each logit, against an average training example."""
        return frozen(self.model.network.head.curves(torch.tensor(self.activations)[:, None])[:, 0])

    @property
    def bias(self) -> np.ndarray:
        return frozen(self.model.network.head.bias.clone())

    @cached_property
    def logits(self) -> np.ndarray:
        return frozen(self.contributions.sum(0, dtype=np.float64) + self.bias)

    @cached_property
    def probabilities(self) -> np.ndarray:
        return frozen(softmax(self.logits))

    @cached_property
    def ranking(self) -> np.ndarray:
        """[C], class indices from the most probable to the least."""
        return frozen(np.argsort(-self.logits, kind="stable"))

    @property
    def prediction(self) -> str:
        return self.model.classes[self.ranking[0]]

    def __repr__(self) -> str:
        return f"<Explanation: {self.prediction}, {self.probabilities.max():.0%}>"

    def edit(self, changes: Mapping[Any, float]) -> Explanation:
        """Set concepts, given by name or index, to values in 0..1. The others do not move."""
        edits = {**self.edits, **self.model.checked_edits(changes)}
        return replace(self, edits=MappingProxyType(edits))

    def edit_group(self, concept: Key) -> Explanation:
        """Set a concept to 1 and its alternatives, such as the wing's other colours, to 0."""
        chosen = self.model.concept_index(concept)
        return self.edit({index: float(index == chosen) for index in self.model.group_of(chosen)})

    def reset(self, *concepts: Key) -> Explanation:
        """Undo the edits of these concepts, or of all if none is named."""
        undone = {self.model.concept_index(key) for key in concepts} or set(self.edits)
        edits = {index: value for index, value in self.edits.items() if index not in undone}
        return replace(self, edits=MappingProxyType(edits))

    def sweep(self, concept: Key, values: np.ndarray) -> np.ndarray:
        """[V, C]: the class probabilities as one concept takes each of the values."""
        index = self.model.concept_index(concept)
        others = self.logits - self.contributions[index]
        return softmax(others + self.model.response(index, values), axis=1)

    def margin(self, winner: Key, loser: Key) -> tuple[np.ndarray, float]:
        """Each concept's part [M] in one class's lead over another, and the biases' part."""
        a, b = self.model.class_index(winner), self.model.class_index(loser)
        parts = self.contributions[:, a].astype(np.float64) - self.contributions[:, b]
        return parts, float(self.bias[a]) - float(self.bias[b])

    def counterfactual(self, target: Key) -> dict[str, float]:
        """Few edits that make a class win, using only values seen in its training examples."""
        label, model = self.model.class_index(target), self.model
        seen = model.statistics.typical[label].T
        edits = smallest_flip(model.network.head, torch.tensor(self.activations), label, seen)
        if edits is None:
            raise InputError(
                f"No values seen in training make '{model.classes[label]}' win: its concepts do "
                f"not tell it from another class. Add a concept that does."
            )
        return {model.concepts[index]: value for index, value in edits.items()}

    def worth_checking(self) -> np.ndarray:
        """[M]: how far verifying each concept could settle the decision; -inf once edited."""
        head, shares = self.model.network.head, self.model.statistics.shares
        values = value_of_checking(head, torch.tensor(self.activations), shares).numpy()
        values[list(self.edits)] = -np.inf
        return values

    def solve_plan(
        self, lambda_bg: float | None = None, epsilon: float | None = None, tau: float | None = None
    ) -> Plan:
        """The transport plan with other settings; those left out keep the model's values."""
        return self.spatial.solve(lambda_bg, epsilon, tau)
