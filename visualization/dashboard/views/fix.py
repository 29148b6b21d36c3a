"""What the edits and removals would do over the whole data set, and saving them as a model."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from otfcbm.analysis.fixes import fixed_model
from otfcbm.base.errors import InputError
from otfcbm.model.model import Model
from visualization.dashboard.model_files import renamed, zipped
from visualization.dashboard.registry import Context, action, download, panel
from visualization.dashboard.state import Edits
from visualization.dashboard.views.dataset import CardPage
from visualization.dashboard.visit import Visit

if TYPE_CHECKING:
    from otfcbm.evaluation.survey import Survey


@panel
def fix(
    model: Model,
    surveyed: "Survey | None",
    edits: Edits,
    removed: frozenset[int],
    concept: int,
    change_page: int,
    fix_name: str,
    named_only: bool,
) -> Context:
    if surveyed is None or not (edits or removed):
        return {"page": None}
    after = surveyed.predicted_by(fixed_model(model, dict(edits), removed, named_only))
    is_right = after == surveyed.labels
    outcomes = np.select([surveyed.correct, is_right], ["Broken", "Fixed"], "Still wrong")
    changed = sorted(np.flatnonzero(after != surveyed.predicted).tolist(), key=outcomes.__getitem__)
    return {
        "after": after,
        "outcomes": outcomes,
        "counts": Counter(outcomes[changed].tolist()),
        "page": CardPage.of(surveyed, changed, change_page),
    }


@action
def remove(visit: Visit, concept: int) -> None:
    index = visit.model.concept_index(concept)
    label = f"the removal of {visit.model.concepts[index]}"
    visit.change(label, removed=visit.state.removed | {index})


@action
def restore(visit: Visit, concept: int) -> None:
    visit.change("restoring a concept", removed=visit.state.removed - {concept})


@download
def fixed(visit: Visit) -> Callable[[], tuple[str, bytes]]:
    state = visit.state
    if not (state.edits or state.removed):
        raise InputError("There is no fix to save. Edit or remove a concept first.")
    model = fixed_model(state.model, dict(state.edits), state.removed, state.named_only)
    return partial(zipped, renamed(model, visit.choices.fix_name.strip() or model.name))
