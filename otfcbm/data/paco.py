"""PACO's part annotations, for fitting a cost that any other data set can start from."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import clipped
from otfcbm.data.folders import labelled_dataset
from otfcbm.data.locations import mask_points
from otfcbm.data.records import Concepts, Dataset, Record
from otfcbm.data.text import read_text, readable


def read_paco(path: Path) -> Dataset:
    """One record for each object that has parts; its concepts are its parts, as "mug handle".

    Images are looked for beside the annotation file, then one folder up.
    """
    try:
        return _dataset(path, json.loads(read_text(path)))
    except (KeyError, TypeError, json.JSONDecodeError) as error:
        raise InputError(f"'{path.name}' is not a PACO annotation file ({error}).") from error


def _dataset(path: Path, content: dict[str, Any]) -> Dataset:
    names = {category["id"]: category["name"] for category in content["categories"]}
    part_keys = [name for name in names.values() if ":" in name]
    images = {image["id"]: image for image in content["images"]}
    objects = {entry["id"]: entry for entry in content["annotations"]}
    parts_of = defaultdict(list)
    for entry in content["annotations"]:
        if ":" in names[entry["category_id"]] and entry["obj_ann_id"] in objects:
            parts_of[entry["obj_ann_id"]].append(entry)

    keyed = []
    for object_id, parts in parts_of.items():
        whole = objects[object_id]
        image = images[whole["image_id"]]
        size = (image["width"], image["height"])
        present, points = np.zeros(len(part_keys), np.float32), []
        for part in parts:
            index = part_keys.index(names[part["category_id"]])
            present[index] = 1
            points.append(mask_points(index, _mask(part["segmentation"], size)))
        left, top, across, down = np.divide(whole["bbox"], size * 2)
        file = path.parent / image["file_name"]
        record = Record(
            0,
            file if file.exists() else path.resolve().parents[1] / image["file_name"],
            box=clipped((left, top, left + across, top + down)),
            points=np.concatenate(points),
            concepts=present,
        )
        keyed.append((names[whole["category_id"]], record))
    concepts = Concepts.plain(part_keys, [readable(key.replace(":", " ")) for key in part_keys])
    dataset = replace(labelled_dataset(path.stem, keyed), concepts=concepts)
    return replace(dataset.with_class_means(), credit="PACO (Ramanathan et al. 2023).")


def _mask(segmentation: list[list[float]] | dict[str, Any], size: tuple[int, int]) -> np.ndarray:
    from pycocotools import mask

    if isinstance(segmentation, list):
        segmentation = mask.merge(mask.frPyObjects(segmentation, size[1], size[0]))
    elif isinstance(segmentation["counts"], list):
        segmentation = mask.frPyObjects(segmentation, size[1], size[0])
    return mask.decode(segmentation) > 0
