"""Export: a report, figures, the numbers, and edits that load again."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from otfcbm.analysis.description import NAMED_ONLY, Description, counted
from otfcbm.analysis.export import SavedEdits, concepts_csv, edits_json, read_saved, summary
from otfcbm.base.errors import InputError
from otfcbm.data.boxes import checked_box
from otfcbm.encoders.cutout import Click
from otfcbm.model.model import Model
from visualization.dashboard.notices import UNDO, Notice, Offer
from visualization.dashboard.registry import Context, download, panel, upload
from visualization.dashboard.state import State
from visualization.dashboard.views.background import MAX_CLICKS
from visualization.dashboard.visit import Visit

FILES = {
    "report.html": "Report (HTML)",
    "figure.png": "Figure (PNG)",
    "figure.svg": "Figure (SVG)",
    "figure.pdf": "Figure (PDF)",
    "explanation.json": "Numbers (JSON)",
    "concepts.csv": "Numbers (CSV)",
    "edits.json": "Save edits",
}


@panel
def export(description: Description) -> Context:
    return {"files": FILES}


@download
def exported(visit: Visit, name: str) -> Callable[[], tuple[str, bytes]]:
    if name not in FILES:
        raise InputError(f"There is no export '{name}'.")
    return partial(_file, name, visit.description)


@upload
def edits(visit: Visit, name: str, content: bytes) -> None:
    saved = read_saved(content)
    if not _fits(visit.model, saved):
        visit.notice = _for_another_model(visit, saved)
        return
    state = _loaded(visit.state, saved)
    offer = None if state == visit.state else UNDO
    visit.change("loading the edits", state)
    parts = [counted(len(state.edits), "edit")]
    parts += [counted(len(state.removed), "removal")] * bool(state.removed)
    parts += [NAMED_ONLY] * state.drops_found
    parts += ["the box"] * bool(saved.box and saved.box_given)
    if saved.background_replaced == "picture":  # The file does not hold the picture.
        parts.append("the background: choose its picture again, in the Background view")
    elif saved.background_replaced:
        parts.append("the background")
    visit.notice = Notice(f"Loaded {', '.join(parts)}.", offer, is_problem=False)


def _loaded(state: State, saved: SavedEdits) -> State:
    """What a file does not mention, as older ones do not, stays as it is."""
    model, mentioned = state.model, saved.model_fields_set
    state = replace(state, edits=tuple(model.checked_edits(saved.edits).items()))
    if "removed" in mentioned:
        state = replace(state, removed=frozenset(map(model.concept_index, saved.removed)))
    if "named_only" in mentioned:
        state = replace(state, named_only=saved.named_only)
    if "box" in mentioned:
        given = saved.box if saved.box_given else None
        state = replace(state, box=None if given is None else checked_box(given))
    if "clicks" in mentioned:
        state = replace(state, clicks=tuple(Click(*one) for one in saved.clicks[:MAX_CLICKS]))
    if "background_replaced" in mentioned:
        state = replace(state, replaced=saved.background_replaced is not None)
    match saved.background_replaced:
        case "noise" | "blur" | "picture" as fill:
            return replace(state, fill=fill)
        case str(colour):
            return replace(state, fill="colour", colour=colour)
    return state


def _fits(model: Model, saved: SavedEdits) -> bool:
    try:
        for key in (*saved.edits, *saved.removed):
            model.concept_index(key)
    except InputError:
        return False
    return True


def _for_another_model(visit: Visit, saved: SavedEdits) -> Notice:
    fitting = [model for model in visit.models if _fits(model, saved)]
    if fitting:
        model = next((one for one in fitting if one.name == saved.model), fitting[0])
        offer = Offer(f"Switch to “{model.name}”", "pick_model", (visit.models.index(model),))
        text = f"These edits are for the model “{model.name}”. Switch to it, then load them again."
        return Notice(text, offer)
    if saved.model in ("", visit.model.name):  # Then it is the names in the file that are wrong.
        visit.model.checked_edits(dict.fromkeys([*saved.edits, *saved.removed], 0))
    return Notice(
        f"These edits are for the model “{saved.model[:200]}”, which is not loaded. Start the "
        f"dashboard with --model and its folder or zip."
    )


def _file(name: str, description: Description) -> tuple[str, bytes]:
    # Matplotlib takes a second to import, and most visits never export.
    from visualization.figures.explanations import explanation_figure
    from visualization.figures.printed import figure_bytes
    from visualization.figures.report import html_report

    if name.startswith("figure."):
        return name, figure_bytes(explanation_figure([description]), name.removeprefix("figure."))
    if name == "concepts.csv":  # Excel needs the mark to read UTF-8.
        return name, concepts_csv(description).encode("utf-8-sig")
    if name == "explanation.json":
        return name, json.dumps(summary(description, spatial=True)).encode()
    return name, (html_report if name == "report.html" else edits_json)(description).encode()
