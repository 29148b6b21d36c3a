"""Every figure that can be measured for a model."""

import os
from collections.abc import Collection
from dataclasses import replace
from numbers import Integral

from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track, untracked
from otfcbm.data.folders import image_files
from otfcbm.evaluation.other_photos import mask_iou, outsider_rate
from otfcbm.evaluation.report import SAMPLE, full_report, with_metrics
from otfcbm.model.config import Report
from otfcbm.model.model import Model
from otfcbm.model.storage import load_model
from otfcbm.workflows.inputs import Data, dataset_from, path_from

Folder = str | os.PathLike[str]


def evaluate(
    model: Model | Folder,
    data: Data,
    *,
    concepts: Folder | None = None,
    locations: Folder | None = None,
    quick: bool = False,
    sample: int = SAMPLE,
    everything: bool = False,
    retrain: bool = False,
    scenes: Folder | None = None,
    masks: Folder | None = None,
    outsiders: Folder | None = None,
    insiders: Collection[str] = (),
    track: Track = untracked,
) -> Report:
    """Measure a model on the test split, leaving out any example that it was trained on.

    Args:
        model: A model, or what `otfcbm.load` takes.
        data: As for `otfcbm.train`, like `concepts` and `locations`.
        quick: Skip the tests that alter photos.
        sample: How many photos each of those tests alters.
        everything: Use all of the data as the test split.
        retrain: Add the figures that need training runs.
        scenes: A folder of pictures to use as backgrounds and covers, beside noise.
        masks: A folder of images/ and trimaps/, to score the automatic mask.
        outsiders: A folder of photos that should be flagged as unfamiliar.
        insiders: Subfolders or file names (without the ending) there to leave out.
        track: Wraps each long loop, to show progress.

    Returns:
        `metrics` has each figure and its interval, and `skipped` says why any test was not run.

    Example:
        print(otfcbm.evaluate(model, "photos/").metrics["top1"].value)
    """
    if not isinstance(sample, Integral) or sample < 0:
        raise InputError(f"`sample` must be a whole number from 0 up, not {sample!r}.")
    dataset = tested = dataset_from(data, concepts, locations)
    model = model if isinstance(model, Model) else load_model(model)
    pictures = [] if scenes is None else image_files(path_from(scenes, "scenes"))
    if scenes is not None and not pictures:
        raise InputError(f"There are no images in '{scenes}'.")
    if everything:
        records = [replace(record, split="test") for record in dataset.records]
        tested = replace(dataset, records=records, split_is_automatic=False)
    extra = {}
    if masks is not None:
        extra["mask_iou"] = mask_iou(model, path_from(masks, "masks"), track)
    if outsiders is not None:
        folder = path_from(outsiders, "outsiders")
        extra["outsiders_unfamiliar"] = outsider_rate(model, folder, insiders, sample, track)
    report = full_report(model, tested, 0 if quick else sample, pictures, track)
    if retrain:
        from otfcbm.workflows.retraining import retrained_metrics

        extra |= retrained_metrics(model, dataset, track)
    return with_metrics(report, extra)
