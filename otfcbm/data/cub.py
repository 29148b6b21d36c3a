"""CUB-200-2011, as officially distributed."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import clipped
from otfcbm.data.cub_attributes import cub_concepts
from otfcbm.data.images import upright_size
from otfcbm.data.records import PRESENT, Dataset, Record
from otfcbm.data.text import class_name, read_columns, read_numbers

CREDIT = (
    "Caltech-UCSD Birds-200-2011 (Wah, Branson, Welinder, Perona and Belongie, 2011), labelled "
    "by its authors and their annotators. For non-commercial research only."
)
CAPTION_CREDIT = " Described colours are derived from the captions of Reed et al. (2016)."
# Optional tables beside the official files: a row an image, a column an attribute.
TICKED, DESCRIBED = "ticked_attributes.csv", "described_colours.csv"


def is_cub(folder: Path) -> bool:
    return (folder / "image_class_labels.txt").exists() or (folder / "CUB_200_2011").is_dir()


def read_cub(folder: Path) -> Dataset:
    """Keeps every attribute that some species has in half of its images or more."""
    root = folder / "CUB_200_2011" if (folder / "CUB_200_2011").is_dir() else folder
    class_keys = _by_id(root / "classes.txt")
    label_of = {class_id: label for label, class_id in enumerate(class_keys)}
    class_ids = _by_id(root / "image_class_labels.txt")
    in_training = _by_id(root / "train_test_split.txt")
    boxes = {int(row[0]): row[1:] for row in read_numbers(root / "bounding_boxes.txt")}
    points = defaultdict(list)
    for image_id, part, x, y, visible in read_numbers(root / "parts/part_locs.txt"):
        if visible:
            points[int(image_id)].append((part - 1, x, y))

    attributes = list(_by_id(_attribute_file(root)).values())
    own_labels = _image_attributes(root, len(attributes))
    ticked, described = (_label_table(root / name, attributes) for name in (TICKED, DESCRIBED))
    records, notes = [], []
    for image_id, name in _by_id(root / "images.txt").items():
        path = root / "images" / name
        try:
            width, height = upright_size(path)
        except InputError as error:
            notes.append(f"Skipped: {error}")
            continue
        try:
            left, top, across, down = boxes[image_id] / (width, height, width, height)
            label, training = label_of[int(class_ids[image_id])], in_training[image_id] == "1"
        except KeyError as error:
            raise InputError(f"Image {image_id} lacks a box, class or split in {root}.") from error
        records.append(
            Record(
                label,
                path,
                split="train" if training else "test",
                box=clipped((left, top, left + across, top + down)),
                points=np.reshape(points[image_id], (-1, 3)) / (1, width, height),
                concepts=own_labels.get(image_id, ticked.get(name)),
                described=described.get(name),
            )
        )

    shares = read_numbers(root / "attributes/class_attribute_labels_continuous.txt") / 100
    shares = shares[[class_id - 1 for class_id in class_keys]].astype(np.float32)
    keys = tuple(class_keys.values())
    concepts = cub_concepts(attributes, list(_by_id(root / "parts/parts.txt").values()))
    dataset = Dataset(
        root.name,
        records,
        keys,
        tuple(map(class_name, keys)),
        concepts,
        shares,
        own_labels_are_noisy=True,
        credit=CREDIT + CAPTION_CREDIT * bool(described),
    )
    return dataset.with_concepts(np.flatnonzero((shares >= PRESENT).any(0)).tolist()).noted(*notes)


def _by_id(path: Path) -> dict[int, str]:
    return {int(row[0]): " ".join(row[1:]) for row in read_columns(path)}


def _attribute_file(root: Path) -> Path:
    inside = root / "attributes.txt"
    return inside if inside.exists() else root.resolve().parent / "attributes.txt"


def _image_attributes(root: Path, count: int) -> dict[int, np.ndarray]:
    """Each image's own labels, unknown where the annotator could not see the part."""
    path = root / "attributes/image_attribute_labels.txt"
    if not path.exists():
        return {}
    image_ids, attribute_ids, present, certainty = read_numbers(path, columns=4).T
    images, rows = np.unique(image_ids.astype(int), return_inverse=True)
    labels = np.full((len(images), count), np.nan, np.float32)
    labels[rows, attribute_ids.astype(int) - 1] = np.where(certainty == 1, np.nan, present)
    return dict(zip(images.tolist(), labels, strict=True))


def _label_table(path: Path, attributes: list[str]) -> dict[str, np.ndarray]:
    """Each image's labels by its name, unknown where a cell is blank or a column is missing."""
    if not path.exists():
        return {}
    try:
        table = pd.read_csv(path, index_col=0, encoding="utf-8-sig").reindex(columns=attributes)
        return dict(zip(table.index, table.to_numpy(np.float32), strict=True))
    except ValueError as error:
        raise InputError(f"'{path}' is not a table of labels: {error}") from error
