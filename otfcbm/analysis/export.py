"""An explanation's numbers as JSON and CSV, and edits that load again."""

import csv
import io
import json
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from otfcbm.analysis.description import Description, describe
from otfcbm.base.errors import InputError
from otfcbm.data.boxes import Box
from otfcbm.data.records import PRESENT
from otfcbm.model.explanation import Explanation

EDITS_VERSION = 1
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NOT_EDITS = "This is not a file of saved edits. Choose an exported one."
Fraction = Annotated[float, Field(ge=0, le=1)]


class SavedEdits(BaseModel):
    """A file of edits, or a JSON export. All but `edits` may be missing."""

    edits: dict[str, Any]
    model: str = ""
    removed: list[str] = []
    named_only: bool = False
    box: Box | None = None
    box_given: bool = True  # An export also holds a box that the model found for itself.
    background_replaced: str | None = Field(None, pattern=r"^(noise|blur|picture|#[\da-fA-F]{6})$")
    clicks: list[tuple[Fraction, Fraction, bool]] = []


def leading_concepts(e: Explanation, count: int, among: np.ndarray | bool = True) -> list[str]:
    """The present concepts that add most to the predicted class. `among` [M] limits them."""
    order = np.argsort(-e.contributions[:, e.ranking[0]], kind="stable")
    counts = (e.activations >= PRESENT) & (e.model.named | e.uses_found) & among & e.names_a_class
    return [e.model.concepts[j] for j in order[counts[order]][:count]]


def varied_concepts(e: Explanation, count: int, among: np.ndarray | bool = True) -> list[int]:
    """Leading concepts, each region's first before any region's second, so that maps differ."""
    ranked = [e.model.concept_index(name) for name in leading_concepts(e, 5 * count, among)]
    regions = e.spatial.alignment.argmax(0)[ranked].tolist()
    turns = [regions[:place].count(region) for place, region in enumerate(regions)]
    return [ranked[place] for place in np.argsort(turns, kind="stable")[:count]]


def summary(explanation: Explanation | Description, *, spatial: bool = False) -> dict[str, Any]:
    """The numbers, ready for JSON. `spatial` adds the regions, alignment and plan.

    Args:
        explanation: An explanation, or its `describe`.
        spatial: Whether to add them.

    Example:
        json.dumps(summary(e))
    """
    description = describe(explanation)
    e = description.shown
    model = e.model
    result = {
        "model": model.name,
        "prediction": e.prediction,
        **_decision(description),
        "unfamiliar": e.unfamiliar,
        "model_labelled": model.config.model_labelled,
        "box": e.box,
        "box_given": description.drawn_box is not None,
        "background_replaced": description.background,
        "clicks": description.clicks,
        "named_only": description.named_only,
        "activations": dict(zip(model.concepts, e.activations.tolist(), strict=True)),
        "found_concepts": [model.concepts[j] for j in np.flatnonzero(~model.named)],
        "edits": {model.concepts[j]: value for j, value in e.edits.items()},
        "removed": [model.concepts[j] for j in sorted(description.removed)],
    }
    if spatial and e.layout is not None:
        arrays = ("regions", "background", "alignment", "plan")
        result |= {name: getattr(e, name).tolist() for name in arrays}
    return result


def _decision(description: Description) -> dict[str, Any]:
    """Everything that names a class. It is empty when nothing was recognised."""
    e = description.shown
    model, winner = e.model, e.ranking[0]
    if not e.names_a_class:
        empty: dict[str, Any] = {"compared": [], "probabilities": {}, "contributions": {}}
        return dict.fromkeys(("class_key", "probability", "lead")) | empty
    added = e.contributions[:, winner].tolist()
    return {
        "class_key": model.class_keys[winner],
        "probability": float(e.probabilities[winner]),
        "lead": description.lead,
        "compared": [model.classes[c] for c in description.pair],
        "probabilities": {model.classes[c]: float(e.probabilities[c]) for c in e.ranking},
        "contributions": dict(zip(model.concepts, added, strict=True)),
    }


def concepts_csv(explanation: Explanation | Description) -> str:
    """A row a concept. Names that a spreadsheet would run as formulas get a leading quote.

    Args:
        explanation: An explanation, or its `describe`.

    Example:
        Path("concepts.csv").write_text(concepts_csv(e))
    """
    description, file = describe(explanation), io.StringIO()
    e, writer = description.shown, csv.writer(file)
    pair = list(description.pair) if e.names_a_class else []
    adds = [f"adds to {e.model.classes[c]}" for c in pair]
    columns = ["concept", "activation", "detected", "edited", "best region", *adds]
    writer.writerow([*columns, "removed", "background", "kind", "named only"])
    for j, name in enumerate(e.model.concepts):
        writer.writerow(
            [
                f"'{name}" if name.startswith(FORMULA_STARTS) else name,
                e.activations[j],
                e.detected[j],
                "yes" if j in e.edits else "no",
                "" if e.layout is None else e.layout.alignment[:, j].argmax() + 1,
                *e.contributions[j, pair],
                "yes" if j in description.removed else "no",
                description.background or "original",
                "named" if e.model.named[j] else "found",
                "yes" if description.named_only else "no",
            ]
        )
    return file.getvalue()


def edits_json(explanation: Explanation | Description) -> str:
    """The edits, and whatever else it takes to get the same numbers from the same photo.

    Args:
        explanation: An explanation, or its `describe`.

    Example:
        Path("edits.json").write_text(edits_json(e))
    """
    description = describe(explanation)
    e = description.shown
    content = {
        "format_version": EDITS_VERSION,
        "model": e.model.name,
        "edits": {e.model.concept_keys[j]: value for j, value in e.edits.items()},
        "removed": [e.model.concept_keys[j] for j in sorted(description.removed)],
        "named_only": description.named_only,
        "box": description.drawn_box,
        "background_replaced": description.background,
        "clicks": description.clicks,
    }
    return json.dumps(content, indent=1, ensure_ascii=False)


def read_edits(content: str | bytes) -> dict[str, float]:
    """Saved edits, or the edits in a JSON export, as a dict for `Explanation.edit`.

    Args:
        content: The file's content.

    Example:
        e.edit(read_edits(Path("edits.json").read_bytes()))
    """
    return read_saved(content).edits


def read_saved(content: str | bytes) -> SavedEdits:
    """All that a file of saved edits holds.

    Args:
        content: The file's content.

    Example:
        read_saved(Path("edits.json").read_bytes()).box
    """
    try:
        saved = json.loads(content)
        is_newer = saved.get("format_version", 1) > EDITS_VERSION
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise InputError(NOT_EDITS) from error
    if is_newer:
        raise InputError("These edits were saved in a newer format. Upgrade otfcbm.")
    try:
        return SavedEdits.model_validate(saved)
    except ValidationError as error:
        raise InputError(NOT_EDITS) from error
