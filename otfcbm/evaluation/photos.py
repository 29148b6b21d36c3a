"""The tests that change a photo and run the whole model again, as an upload would."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from PIL import Image

from otfcbm.analysis.deletion import blank_region, control_region
from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track
from otfcbm.data.backgrounds import swap_background
from otfcbm.data.boxes import area
from otfcbm.data.folders import image_files
from otfcbm.data.images import read_image
from otfcbm.data.records import PRESENT, Record
from otfcbm.encoders.cutout import overlap
from otfcbm.evaluation.intervals import drop, mean, proportion
from otfcbm.evaluation.predictions import Predictions
from otfcbm.model.config import Metric
from otfcbm.model.model import Model

T = TypeVar("T")
CANVAS_COLOURS = (128, 255, 0)


def sampled(items: Sequence[T], count: int) -> list[T]:
    return [items[index] for index in np.random.default_rng(0).permutation(len(items))[:count]]


def whole_photo_metrics(
    model: Model, records: Sequence[Record], boxed: np.ndarray, sample: int, track: Track
) -> dict[str, Metric]:
    """`boxed` says which records the model gets right when it is given their true boxes."""
    # A class whose every box fills its image has only crops, and no whole photos.
    uncropped = {record.label for record in records if record.box and area(record.box) < 0.99}
    rows = [row for row, record in enumerate(records) if record.label in uncropped]
    if not rows:
        return {}
    correct, flagged = np.zeros((2, len(records)), bool)
    for row in track(rows, "Whole photos"):
        e = model.explain(records[row].image)
        correct[row], flagged[row] = e.ranking[0] == records[row].label, e.unfamiliar
    metrics = {
        "top1_whole": proportion("Top-1 on whole photos, no box given", correct[rows]),
        "top1_whole_boxed": proportion("Top-1 on the same photos, true boxes", boxed[rows]),
        "whole_unfamiliar": proportion("Whole photos flagged unfamiliar", flagged[rows]),
    }
    rows = sampled(rows, sample)
    if not rows:
        return metrics
    on_canvas, on_noise = [], []
    for row in track(rows, "Canvas and noise"):
        source, label = records[row].image, records[row].label
        assert source is not None
        photo = read_image(source)
        margins = [(side, side) for side in photo.shape[:2]] + [(0, 0)]
        canvas = np.pad(photo, margins, constant_values=CANVAS_COLOURS[row % 3])
        on_canvas.append(model.explain(canvas).ranking[0] == label)
        swapped = swap_background(photo, model.segment(photo), "noise", seed=row)
        on_noise.append(model.explain(swapped).ranking[0] == label)
    return metrics | {
        "canvas_drop": drop("Lost on a threefold canvas", correct[rows], np.array(on_canvas)),
        "background_drop": drop("Background drop", correct[rows], np.array(on_noise)),
    }


def deletion_metrics(
    model: Model, records: Sequence[Record], found: Predictions, sample: int, track: Track
) -> dict[str, Metric]:
    """For one random true, active part concept a photo: paint its best region, then a control."""
    if found.pointable is None:
        return {}
    falls = []
    for row in track(sampled(range(len(records)), sample), "Deletion"):
        e = model.explain(records[row].image, box=records[row].box)
        candidates = np.flatnonzero(found.pointable[row] & (e.activations >= PRESENT))
        if len(candidates):
            concept = np.random.default_rng(row).choice(candidates)
            best = int(e.spatial.alignment[:, concept].argmax())
            painted = (blank_region(e, region) for region in (best, control_region(e, best)))
            falls.append([e.activations[concept] - x.activations[concept] for x in painted])
    if not falls:
        return {}
    best_falls, control_falls = np.array(falls).T
    return {
        "deletion": mean("Deletion: fall for the best region", best_falls),
        "deletion_control": mean("Deletion: fall for the control region", control_falls),
    }


def mask_iou(model: Model, folder: Path, track: Track) -> Metric:
    """Against trimaps/NAME.png (1 subject, 2 background, 3 border) for each of images/NAME."""
    trimaps = {path.stem: path for path in image_files(folder / "trimaps")}
    photos = [path for path in image_files(folder / "images") if path.stem in trimaps]
    if not photos:
        raise InputError(f"'{folder}' needs images/ and trimaps/ with matching file names.")
    scores = []
    for path in track(photos, "Masks"):
        mask = model.segment(path)
        with Image.open(trimaps[path.stem]) as file:
            trimap = cv2.resize(np.asarray(file), mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
        scores.append(overlap(mask & (trimap != 3), trimap == 1))
    return mean("Automatic mask IoU", np.array(scores))


def outsider_rate(
    model: Model, folder: Path, insiders: Collection[str], sample: int, track: Track
) -> Metric:
    """How many photos of other things are flagged. `insiders` are subfolders to leave out."""
    paths = [path for path in image_files(folder) if path.parent.name not in insiders]
    if not paths or not sample:
        raise InputError(f"There are no images to try in '{folder}'.")
    flags = [model.explain(path).unfamiliar for path in track(sampled(paths, sample), "Outsiders")]
    return proportion("Photos of other things flagged unfamiliar", np.array(flags))
