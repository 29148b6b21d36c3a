"""Whole photos, as they would be uploaded: as they are, small on a canvas, and somewhere else."""

from collections import defaultdict

import numpy as np

from otfcbm.data.backgrounds import swap_background
from otfcbm.data.boxes import area
from otfcbm.data.images import read_image
from otfcbm.evaluation.intervals import drop, proportion
from otfcbm.evaluation.trial import InapplicableError, Trial
from otfcbm.model.config import Metric

CANVAS_COLOURS = (128, 255, 0)


def whole_photo_metrics(trial: Trial) -> dict[str, Metric]:
    if not trial.dataset.has_boxes:
        raise InapplicableError("The data has no boxes, so top-1 is already on whole photos.")
    rows, model = _whole_photos(trial), trial.model
    correct, flagged = np.zeros((2, len(trial.records)), bool)
    for row in trial.track(rows, "Whole photos"):
        e = model.explain(trial.records[row].image)
        correct[row], flagged[row] = e.ranking[0] == trial.records[row].label, e.unfamiliar
    boxed = trial.found.logits.argmax(1) == trial.found.labels
    on_canvas = {}
    for row in trial.rows("Canvases", rows):
        photo = _photo(trial, row)
        margins = [(side, side) for side in photo.shape[:2]] + [(0, 0)]
        canvas = np.pad(photo, margins, constant_values=CANVAS_COLOURS[row % 3])
        on_canvas[row] = model.explain(canvas).ranking[0] == trial.records[row].label
    before, after = correct[list(on_canvas)], np.array(list(on_canvas.values()))
    return {
        "top1_whole": proportion("Top-1 on whole photos, no box given", correct[rows]),
        "top1_whole_boxed": proportion("Top-1 on the same photos, true boxes", boxed[rows]),
        "whole_unfamiliar": proportion("Whole photos flagged unfamiliar", flagged[rows]),
        "canvas_drop": drop("Lost on a threefold canvas", before, after),
    }


def background_metrics(trial: Trial) -> dict[str, Metric]:
    """All outside the automatic mask is replaced, and the subject is then found again."""
    model, right = trial.model, defaultdict(list)
    for row in trial.rows("Backgrounds", _whole_photos(trial)):
        photo = _photo(trial, row)
        if not (mask := model.segment(photo)).any():
            continue
        versions = {"own": photo, "noise": swap_background(photo, mask, "noise", seed=row)}
        if scene := trial.scene(row):
            versions["scene"] = swap_background(photo, mask, "picture", picture=scene)
        for name, version in versions.items():
            right[name].append(model.explain(version).ranking[0] == trial.records[row].label)
    if not right:
        raise InapplicableError("No subject was found in the photos that were tried.")
    labels = {"noise": ("background_drop", "on noise"), "scene": ("scene_drop", "on real scenes")}
    return {
        key: drop(f"Background drop, {where}", np.array(right["own"]), np.array(right[name]))
        for name, (key, where) in labels.items()
        if name in right
    }


def _whole_photos(trial: Trial) -> list[int]:
    """A class whose every box fills its image has only crops, unless no class has more."""
    records = trial.records
    uncropped = {record.label for record in records if record.box and area(record.box) < 0.99}
    if trial.dataset.boxes_are_found or not uncropped:
        return list(range(len(records)))
    return [row for row, record in enumerate(records) if record.label in uncropped]


def _photo(trial: Trial, row: int) -> np.ndarray:
    source = trial.records[row].image
    assert source is not None
    return read_image(source)
