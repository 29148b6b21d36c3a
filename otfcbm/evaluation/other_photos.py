"""Tests on photos from outside the data set: masks, and things that the model does not know."""

from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track
from otfcbm.data.folders import image_files
from otfcbm.encoders.cutout import overlap
from otfcbm.evaluation.intervals import mean, proportion
from otfcbm.evaluation.trial import sampled
from otfcbm.model.config import Metric
from otfcbm.model.model import Model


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
    """How many photos of other things are flagged, leaving out the `insiders` folders or files."""
    paths = [
        path for path in image_files(folder) if not {path.parent.name, path.stem} & set(insiders)
    ]
    if not paths or not sample:
        raise InputError(f"There are no images to try in '{folder}'.")
    flags = [model.explain(path).unfamiliar for path in track(sampled(paths, sample), "Outsiders")]
    return proportion("Photos of other things flagged unfamiliar", np.array(flags))
