"""An explanation's numbers as JSON and CSV, and edits that load again."""

import csv
import io
import json
from typing import Any

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.data.records import PRESENT
from otfcbm.model.explanation import Explanation

EDITS_VERSION = 1
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def leading_concepts(e: Explanation, count: int) -> list[str]:
    """The present concepts that add most to the predicted class."""
    order = np.argsort(-e.contributions[:, e.ranking[0]], kind="stable")
    return [e.model.concepts[j] for j in order[e.activations[order] >= PRESENT][:count]]


def varied_concepts(e: Explanation, count: int) -> list[int]:
    """Leading concepts, each region's first before any region's second, so that maps differ."""
    ranked = [e.model.concept_index(name) for name in leading_concepts(e, 5 * count)]
    regions = e.spatial.alignment.argmax(0)[ranked].tolist()
    turns = [regions[:place].count(region) for place, region in enumerate(regions)]
    return [ranked[place] for place in np.argsort(turns, kind="stable")[:count]]


def summary(e: Explanation, *, spatial: bool = False) -> dict[str, Any]:
    """The numbers, ready for JSON. `spatial` adds the regions, alignment and plan."""
    model, winner = e.model, e.ranking[0]
    result = {
        "model": model.name,
        "prediction": e.prediction,
        "class_key": model.class_keys[winner],
        "probability": float(e.probabilities[winner]),
        "unfamiliar": e.unfamiliar,
        "model_labelled": model.config.model_labelled,
        "box": e.box,
        "probabilities": {model.classes[c]: float(e.probabilities[c]) for c in e.ranking},
        "activations": dict(zip(model.concepts, e.activations.tolist(), strict=True)),
        "contributions": dict(
            zip(model.concepts, e.contributions[:, winner].tolist(), strict=True)
        ),
        "edits": {model.concepts[j]: value for j, value in e.edits.items()},
    }
    if spatial and e.layout is not None:
        arrays = ("regions", "background", "alignment", "plan")
        result |= {name: getattr(e, name).tolist() for name in arrays}
    return result


def concepts_csv(e: Explanation) -> str:
    """A row a concept. Names that a spreadsheet would run as formulas get a leading quote."""
    file = io.StringIO()
    writer, model, leaders = csv.writer(file), e.model, e.ranking[:2]
    adds = [f"adds to {model.classes[c]}" for c in leaders]
    writer.writerow(["concept", "activation", "detected", "edited", "best region", *adds])
    for j, name in enumerate(model.concepts):
        writer.writerow(
            [
                f"'{name}" if name.startswith(FORMULA_STARTS) else name,
                e.activations[j],
                e.detected[j],
                "yes" if j in e.edits else "no",
                "" if e.layout is None else e.layout.alignment[:, j].argmax() + 1,
                *e.contributions[j, leaders],
            ]
        )
    return file.getvalue()


def edits_json(e: Explanation) -> str:
    edits = {e.model.concept_keys[j]: value for j, value in e.edits.items()}
    content = {"format_version": EDITS_VERSION, "model": e.model.name, "edits": edits}
    return json.dumps(content, indent=1, ensure_ascii=False)


def read_edits(content: str | bytes) -> dict[str, float]:
    """Saved edits, or the edits in a JSON export, as a dict for `Explanation.edit`."""
    try:
        saved = json.loads(content)
        edits, newer = dict(saved["edits"]), saved.get("format_version", 1) > EDITS_VERSION
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError("This is not a file of saved edits. Choose an exported one.") from error
    if newer:
        raise InputError("These edits were saved in a newer format. Upgrade otfcbm.")
    return edits
