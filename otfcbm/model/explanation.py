"""Why a model decided as it did on one input. Immutable: an edit gives a new one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import Box
from otfcbm.data.images import ImageSource
from otfcbm.data.names import Key
from otfcbm.data.records import PRESENT
from otfcbm.method.interventions import flip_preferring_named, value_of_checking
from otfcbm.method.kan import KanHead
from otfcbm.model.bottleneck import Bottleneck, response
from otfcbm.model.spatial import Plan, Spatial, frozen

NO_CLASS = "nothing recognised"


class Explainer(Bottleneck, ABC):
    """What an explanation may ask of the model that gave it."""

    @abstractmethod
    def explain(
        self,
        image: ImageSource | None = None,
        *,
        text: str | None = None,
        box: Sequence[float] | None = None,
        seed: int = 0,
    ) -> Explanation: ...

    @abstractmethod
    def segment(self, image: ImageSource, *, box: Sequence[float] | None = None) -> np.ndarray: ...


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """K regions, M concepts, C classes. A model without regions has None in the spatial fields."""

    model: Explainer
    image: np.ndarray | None  # the upright RGB photo, at its working size
    text: str | None
    layout: Spatial | None
    detected: np.ndarray  # [M], the model's own activations, before any edit
    unfamiliar: bool  # true when the input is unlike the training data
    blank: bool = False  # true for a photo of one plain colour
    edits: Mapping[int, float] = field(default_factory=lambda: MappingProxyType({}))
    uses_found: bool = True  # false after `named_only`

    @property
    def head(self) -> KanHead:
        return self.model.network.head if self.uses_found else self.model.named_head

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
        return frozen(self.head.curves(torch.tensor(self.activations)[:, None])[:, 0])

    @property
    def bias(self) -> np.ndarray:
        return frozen(self.head.bias.clone())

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
    def names_a_class(self) -> bool:
        """False when no concept is present, since the leader then rests on nothing seen."""
        seen = np.zeros(len(self.detected), bool) if self.blank else self.detected >= PRESENT
        seen[list(self.edits)] = [value >= PRESENT for value in self.edits.values()]
        return bool((seen & (self.model.named | self.uses_found)).any())

    @property
    def prediction(self) -> str:
        """The most probable class, or "nothing recognised"."""
        return self.model.classes[self.ranking[0]] if self.names_a_class else NO_CLASS

    def __repr__(self) -> str:
        if not self.names_a_class:
            return f"<Explanation: {NO_CLASS}>"
        if self.unfamiliar:
            return "<Explanation: unfamiliar>"
        return f"<Explanation: {self.prediction}, {self.probabilities.max():.0%}>"

    def named_only(self) -> Explanation:
        """The same explanation, with the found concepts adding nothing to the logits.

        Example:
            print(e.prediction, e.named_only().prediction)
        """
        return replace(self, uses_found=False)

    def lead(
        self, winner: Key | None = None, loser: Key | None = None
    ) -> tuple[float, float, float]:
        """Who carries a decision.

        Args:
            winner: A class; the leader if left out.
            loser: Another; the best of the rest if left out.

        Returns:
            The named concepts', the found concepts' and the biases' parts of the lead, in logits.

        Example:
            named, found, bias = e.lead()
        """
        a = int(self.ranking[0]) if winner is None else self.model.class_index(winner)
        parts, bias = self.margin(
            a, int(self.ranking[self.ranking != a][0]) if loser is None else loser
        )
        return float(parts[self.model.named].sum()), float(parts[~self.model.named].sum()), bias

    def edit(self, changes: Mapping[Any, float]) -> Explanation:
        """Set some concepts. The others do not move.

        Args:
            changes: Values from 0 to 1, by each concept's name, key or index.

        Example:
            e.edit({"blue wing": 1.0, "brown wing": 0.0}).prediction
        """
        edits = {**self.edits, **self.model.checked_edits(changes)}
        return replace(self, edits=MappingProxyType(edits))

    def edit_group(self, concept: Key) -> Explanation:
        """Set a concept to 1 and its alternatives, such as the wing's other colours, to 0.

        Args:
            concept: Its name, key or index.

        Example:
            e.edit_group("blue wing")
        """
        chosen = self.model.concept_index(concept)
        return self.edit({index: float(index == chosen) for index in self.model.group_of(chosen)})

    def reset(self, *concepts: Key) -> Explanation:
        """Undo edits.

        Args:
            concepts: Those to undo; all, if none is named.

        Example:
            e.edit({"blue wing": 1.0}).reset("blue wing")
        """
        undone = {self.model.concept_index(key) for key in concepts} or set(self.edits)
        edits = {index: value for index, value in self.edits.items() if index not in undone}
        return replace(self, edits=MappingProxyType(edits))

    def sweep(self, concept: Key, values: np.ndarray) -> np.ndarray:
        """The class probabilities [V, C] as one concept moves.

        Args:
            concept: Its name, key or index.
            values: V activations, from 0 to 1.

        Example:
            e.sweep("blue wing", np.linspace(0, 1, 11))
        """
        index = self.model.concept_index(concept)
        others = self.logits - self.contributions[index]
        return softmax(others + response(self.head, index, values), axis=1)

    def margin(self, winner: Key, loser: Key) -> tuple[np.ndarray, float]:
        """Each concept's part [M] in one class's lead over another, and the biases' part.

        Args:
            winner: A class's name, key or index.
            loser: Another's.

        Example:
            parts, bias = e.margin("Fish Crow", "American Crow")
        """
        a, b = self.model.class_index(winner), self.model.class_index(loser)
        parts = self.contributions[:, a].astype(np.float64) - self.contributions[:, b]
        return parts, float(self.bias[a]) - float(self.bias[b])

    def counterfactual(self, target: Key) -> dict[str, float]:
        """Few edits that make a class win, of named concepts as far as they suffice.

        Args:
            target: The class. Only values seen in its training examples are used.

        Example:
            e.edit(e.counterfactual("Fish Crow")).prediction
        """
        label, model = self.model.class_index(target), self.model
        seen = model.statistics.typical[label].T
        edits = flip_preferring_named(
            self.head, torch.tensor(self.activations), label, seen, int(model.named.sum())
        )
        if edits is None:
            raise InputError(
                f"No values seen in training make '{model.classes[label]}' win: its concepts do "
                f"not tell it from another class. Add a concept that does."
            )
        return {model.concepts[index]: value for index, value in edits.items()}

    def worth_checking(self) -> np.ndarray:
        """[M]: how far verifying each concept could settle the decision.

        It is -inf for one that is edited, and for a found one, which nobody can verify.

        Example:
            model.concepts[e.worth_checking().argmax()]
        """
        head, shares = self.head, self.model.statistics.shares
        values = value_of_checking(head, torch.tensor(self.activations), shares).numpy()
        values[list(self.edits)] = values[~self.model.named] = -np.inf
        return values

    def solve_plan(
        self, lambda_bg: float | None = None, epsilon: float | None = None, tau: float | None = None
    ) -> Plan:
        """The transport plan with other settings; those left out keep the model's values.

        Args:
            lambda_bg: The extra cost of background regions.
            epsilon: The blur of the plan.
            tau: The price of dropping mass.

        Example:
            e.solve_plan(lambda_bg=0).kept
        """
        return self.spatial.solve(lambda_bg, epsilon, tau)
