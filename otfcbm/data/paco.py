"""PACO's part annotations, for fitting a cost that any other data set can start from."""

import json
import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import Box, clipped
from otfcbm.data.classes import Entry, labelled_dataset
from otfcbm.data.concept_limits import check_concepts
from otfcbm.data.images import check_size
from otfcbm.data.masks import box_points, mask_points
from otfcbm.data.records import Concepts, Dataset, Record
from otfcbm.data.text import read_text, readable, some_of


def read_paco(path: Path) -> Dataset:
    """One record for each object that has parts; its concepts are its parts, as "mug handle"."""
    try:
        return _dataset(path, json.loads(read_text(path)))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"'{path.name}' is not a PACO annotation file ({error}).") from error


def _dataset(path: Path, content: dict[str, Any]) -> Dataset:
    names = {category["id"]: category["name"] for category in content["categories"]}
    part_keys = [name for name in names.values() if ":" in name]
    check_concepts(part_keys, f"'{path.name}'")
    images = {image["id"]: image for image in content["images"]}
    objects = {entry["id"]: entry for entry in content["annotations"]}
    parts_of = defaultdict(list)
    for entry in content["annotations"]:
        if ":" in names[entry["category_id"]] and entry["obj_ann_id"] in objects:
            parts_of[entry["obj_ann_id"]].append(entry)

    root = _image_root(path, [image["file_name"] for image in images.values()])
    entries = []
    for object_id, parts in parts_of.items():
        whole = objects[object_id]
        image = images[whole["image_id"]]
        size = (image["width"], image["height"])
        check_size(*size, f"'{image['file_name']}'")
        present, points = np.zeros(len(part_keys), np.float32), []
        for part in parts:
            index = part_keys.index(names[part["category_id"]])
            present[index] = 1
            points.append(_part_points(index, part, size))
        record = Record(
            0,
            root / image["file_name"],
            box=_box(whole, size),
            points=np.concatenate(points),
            concepts=present,
        )
        entries.append(Entry(names[whole["category_id"]], record, image["file_name"]))
    if not entries:
        raise InputError(f"'{path.name}' has no object with parts. Give a PACO annotation file.")
    concepts = Concepts.plain(part_keys, [readable(key.replace(":", " ")) for key in part_keys])
    dataset = replace(labelled_dataset(path.stem, entries), concepts=concepts)
    return replace(dataset.with_class_means(), credit="PACO (Ramanathan et al. 2023).")


def _image_root(path: Path, names: list[str]) -> Path:
    """PACO ships without COCO's images, and its own code finds them by these two variables."""
    given = [os.environ.get(variable) for variable in ("COCO_IMAGE_ROOT", "PACO_IMAGE_ROOT")]
    roots = [Path(root) for root in given if root] + [
        parent / folder
        for parent in path.absolute().parents[:3]
        for folder in ("", "coco", "COCO", "coco/images", "images")
    ]
    for root in roots:
        if root.is_dir() and any((root / name).is_file() for name in names):
            return root
    raise InputError(
        f"The images of '{path.name}' are missing, such as {some_of(names[:1])}. Set "
        f"COCO_IMAGE_ROOT to the folder that this path starts from."
    )


def _box(annotation: dict[str, Any], size: tuple[int, int]) -> Box:
    left, top, across, down = np.divide(annotation["bbox"], size * 2)
    return clipped((left, top, left + across, top + down))


def _part_points(index: int, part: dict[str, Any], size: tuple[int, int]) -> np.ndarray:
    """Over the part's outline; without one, over its box; without either, nowhere."""
    from pycocotools import mask

    outline = part.get("segmentation") or []
    if isinstance(outline, list):
        polygons = [polygon for polygon in outline if len(polygon) >= 6]
        outline = polygons and mask.merge(mask.frPyObjects(polygons, size[1], size[0]))
    elif not outline["counts"]:
        outline = None
    elif isinstance(outline["counts"], list):
        outline = mask.frPyObjects(outline, size[1], size[0])
    if outline:
        return mask_points(index, mask.decode(outline) > 0)
    if any(part.get("bbox", ())[2:]):
        return box_points(index, _box(part, size))
    return np.zeros((0, 3))
