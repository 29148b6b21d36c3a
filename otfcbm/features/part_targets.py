"""What the part finder should answer: a map of each part, and whether the part shows."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
from torchvision.transforms.functional import gaussian_blur

from otfcbm.base.progress import Track
from otfcbm.base.settings import Settings
from otfcbm.data.records import Dataset, Record
from otfcbm.features.concept_scores import records_to_label, visibility
from otfcbm.features.crop_stream import CropStream, Encoded
from otfcbm.features.examples import Examples
from otfcbm.features.locator import Locator
from otfcbm.features.part_plan import PartPlan
from otfcbm.features.table import Table
from otfcbm.method.part_readings import on_cells
from otfcbm.method.parts import CELLS_A_PATCH
from otfcbm.method.wiring import GIVEN_PARTS

MAX_PHOTOS = 6000
BLUR = 0.8  # in cells: no two annotators click the same spot


def part_examples(
    dataset: Dataset,
    indices: Sequence[int],
    plan: PartPlan,
    stream: CropStream,
    locator: Locator | None,
    track: Track,
) -> Examples:
    """Some of these records, with the columns `tokens`, `maps` and `visible`."""
    records, table = dataset.records, Table(len(dataset.records))
    if plan.keypoints is not None:
        chosen = [index for index in indices if records[index].points is not None]
    else:
        chosen = sorted(set(indices) & set(records_to_label(dataset, stream.settings)))
    chosen = chosen[:: math.ceil(len(chosen) / MAX_PHOTOS) or 1]
    if plan.keypoints is None:
        shown = _shown(dataset, [records[i] for i in chosen], plan, stream.settings, track)
    for encoded in stream(chosen, track, "Encoding parts"):
        if plan.keypoints is not None:
            maps = _annotated_maps(encoded, plan.keypoints)
            visible = maps.sum(2) > 0
        else:
            assert locator is not None
            maps = on_cells(locator.maps(encoded.patches, plan.learnt))
            visible = shown[np.searchsorted(chosen, encoded.owners)]
        targets = {"maps": normalize(maps, p=1, dim=2), "visible": visible}
        table.append(encoded.owners, {"tokens": encoded.patches.tokens, **targets})
    return Examples(dataset, table, chosen)


def _shown(
    dataset: Dataset, records: list[Record], plan: PartPlan, settings: Settings, track: Track
) -> Tensor:
    """[n, parts]: a part shows if a model sees it, or if a concept on it is labelled present."""
    shown, labels = (
        visibility(records, plan.learnt, settings, track),
        dataset.concept_labels(records),
    )
    for concept, part in enumerate(plan.wiring.parts):
        if (learnt := part - len(GIVEN_PARTS)) >= 0:
            shown[:, learnt] = shown[:, learnt].maximum(torch.from_numpy(labels[:, concept]))
    return shown.round()


def _annotated_maps(encoded: Encoded, keypoints: np.ndarray) -> Tensor:
    side = encoded.grid * CELLS_A_PATCH
    marks = np.stack([keypoints @ crop.marks(side, keypoints.shape[1]).T for crop in encoded.crops])
    return gaussian_blur(torch.from_numpy(marks).unflatten(2, (side, side)), 5, BLUR).flatten(2)
