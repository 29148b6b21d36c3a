"""Would my fix help everywhere? An edit or a removal, built into a new model."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from otfcbm.data.names import Key
from otfcbm.model.config import Report
from otfcbm.model.explanation import Explanation
from otfcbm.model.model import Model

FLAT_WITHIN = 1e-5  # in logits


def fixed_model(
    model: Model, edits: Mapping[Any, float], removed: Iterable[Key] = (), named_only: bool = False
) -> Model:
    """A model in which edited concepts always count as set, and removed ones count for nothing.

    Their curves become flat; they are still detected and shown. `named_only` removes every found
    concept.

    Args:
        model: It is not changed.
        edits: Values by concept.
        removed: Concepts to take out of the decision.
        named_only: Take out all found concepts too.

    Example:
        otfcbm.save(fixed_model(model, {}, ["human face"]), "fixed")
    """
    network, notes = copy.deepcopy(model.network), list(model.config.notes)
    head = network.head
    for concept, value in model.checked_edits(edits).items():
        added = torch.from_numpy(model.response(concept, np.array([value])))
        head.heights[concept] = added / head.scale
        notes.append(f"'{model.concepts[concept]}' always counts as {value:.2f}.")
    for concept in map(model.concept_index, removed):
        head.heights[concept] = 0
        notes.append(f"'{model.concepts[concept]}' was removed from the decision.")
    if named_only and not model.named.all():
        head.heights[model.config.wiring.named_count :] = 0
        notes.append("The found concepts were removed from the decision.")
    # The old figures and command no longer describe this model.
    changes = {
        "name": f"{model.name}-fixed",
        "notes": tuple(notes),
        "report": Report(),
        "command": "",
    }
    return replace(model, config=model.config.model_copy(update=changes), network=network)


def without_concepts(model: Model, removed: Iterable[Key]) -> Model:
    """The same model under the same name, except that some concepts count for nothing."""
    return replace(fixed_model(model, {}, removed), config=model.config)


def ignored_concepts(e: Explanation) -> frozenset[int]:
    """The concepts whose curves are flat, so that no edit of them changes any logit."""
    added = [
        replace(e.reset(), detected=np.full_like(e.detected, value)).contributions
        for value in np.linspace(0, 1, 5)
    ]
    return frozenset(np.flatnonzero(np.ptp(added, axis=0).max(1) < FLAT_WITHIN).tolist())
