"""Would my fix help everywhere? An edit or a removal, built into a new model."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from otfcbm.data.names import Key
from otfcbm.model.config import Report
from otfcbm.model.model import Model


def fixed_model(model: Model, edits: Mapping[Any, float], removed: Iterable[Key] = ()) -> Model:
    """A model in which edited concepts always count as set, and removed ones count for nothing.

    Their curves become flat; they are still detected and shown.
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
    # The old figures and command no longer describe this model.
    changes = {
        "name": f"{model.name}-fixed",
        "notes": tuple(notes),
        "report": Report(),
        "command": "",
    }
    return replace(model, config=model.config.model_copy(update=changes), network=network)
