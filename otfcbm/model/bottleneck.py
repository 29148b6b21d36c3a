"""The half of a model that needs no encoder: its names, its curves and what it remembers."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import torch

from otfcbm.base.errors import InputError
from otfcbm.data.names import Key, Lookup
from otfcbm.method.kan import KanHead
from otfcbm.method.network import Network
from otfcbm.method.statistics import Statistics
from otfcbm.model.config import Config
from otfcbm.model.spatial import frozen


@dataclass(eq=False, repr=False)
class Bottleneck:
    config: Config
    network: Network
    statistics: Statistics
    # Digests of the examples that it learnt from. Models of format 1 kept none.
    trained_on: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        config = self.config
        self.classes, self.class_keys = list(config.classes), list(config.class_keys)
        self.concepts, self.concept_keys = list(config.concepts), list(config.concept_keys)
        self.class_index = Lookup("class", self.classes, self.class_keys)
        self.concept_index = Lookup("concept", self.concepts, self.concept_keys)
        # [M] bool: named concepts come first, in the data's order, then found ones.
        self.named = frozen(np.arange(len(self.concepts)) < config.wiring.named_count)

    def __repr__(self) -> str:
        named, found = int(self.named.sum()), int((~self.named).sum())
        concepts = f"{named} named and {found} found concepts" if found else f"{named} concepts"
        return f"<Model '{self.name}': {len(self.classes)} classes, {concepts}>"

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def has_regions(self) -> bool:
        return self.config.architecture.has_regions

    @cached_property
    def named_head(self) -> KanHead:
        """The head with flat curves for the found concepts."""
        head = copy.deepcopy(self.network.head)
        head.heights[self.config.wiring.named_count :] = 0
        return head

    def response(self, concept: Key, values: np.ndarray) -> np.ndarray:
        """A concept's KAN curves.

        Args:
            concept: Its name, key or index.
            values: V activations, from 0 to 1.

        Returns:
            [V, C]: what the concept adds to each class's logit at each value.

        Example:
            curves = model.response("blue wing", np.linspace(0, 1, 11))
        """
        return response(self.network.head, self.concept_index(concept), values)

    def checked_edits(self, changes: Mapping[Any, float]) -> dict[int, float]:
        if not isinstance(changes, Mapping):
            raise InputError('Edits are a dict of concepts and values, as {"blue wing": 1.0}.')
        for key, value in changes.items():
            if not isinstance(value, Real | np.bool_) or not 0 <= float(value) <= 1:
                name = self.concepts[self.concept_index(key)]
                raise InputError(f"'{name}' cannot be set to {value!r}. Use a number from 0 to 1.")
        return {self.concept_index(key): float(value) for key, value in changes.items()}

    def group_of(self, concept: Key) -> list[int]:
        """A concept and its alternatives."""
        index, groups = self.concept_index(concept), self.config.concept_groups
        return [i for i, group in enumerate(groups) if i == index or group == groups[index] != ""]


def response(head: KanHead, concept: int, values: np.ndarray) -> np.ndarray:
    try:
        points = np.array(values, np.float32)
    except (TypeError, ValueError):
        points = np.array(np.nan)
    if points.ndim != 1 or not ((points >= 0) & (points <= 1)).all():
        raise InputError("The values must be a list of numbers from 0 to 1.")
    return head.curves(torch.from_numpy(points)[None], torch.tensor([concept]))[0].numpy()
