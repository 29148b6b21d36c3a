"""Where concepts are: a user's keypoints, boxes or masks, all turned into points."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from otfcbm.data.images import read_image, upright_size
from otfcbm.data.listing import IMAGE_HEADINGS, posix
from otfcbm.data.matching import ImageIndex
from otfcbm.data.records import Dataset
from otfcbm.data.tables import Row, Sheet, read_sheet
from otfcbm.data.text import folded

MAX_POINTS = 200


def mask_points(part: int, mask: np.ndarray) -> np.ndarray:
    """[n, 3] points spread over a bool mask that spans the image."""
    pixels = np.argwhere(mask)[:, ::-1]
    chosen = np.random.default_rng(0).permutation(len(pixels))[:MAX_POINTS]
    return np.insert((pixels[chosen] + 0.5) / mask.shape[::-1], 0, part, axis=1)


def with_locations(dataset: Dataset, path: Path) -> Dataset:
    """Reads `image`, `part`, then `x`, `y` with or without `width`, `height`, or else `mask`.

    Coordinates are pixels of the upright image. A part belongs to every concept whose name
    contains it: "wing" locates both "blue wing" and "striped wing".
    """
    assert dataset.concepts is not None
    sheet, images = read_sheet(path), ImageIndex(dataset.records)
    image, part = sheet.column(*IMAGE_HEADINGS), sheet.column("part", "concept")
    if image is None or part is None:
        raise sheet.error(sheet.header, "the columns 'image' and 'part' are needed.")
    if not sheet.rows:
        raise sheet.error(sheet.header, "no rows follow the header.")
    names = [f" {folded(name)} " for name in dataset.concepts.names]
    owners: dict[str, list[bool]] = {}
    points = defaultdict(list)
    for row in sheet.rows:
        index, key = images.find(sheet, row, image), folded(row.cells[part])
        if key not in owners:
            owners[key] = [f" {key} " in name for name in names]
        if not any(owners[key]):
            raise sheet.error(row, f"no concept's name contains '{row.cells[part]}'.")
        file = dataset.records[index].image
        assert isinstance(file, Path)
        points[index].append(_row_points(sheet, row, list(owners).index(key), file))
    return replace(
        dataset,
        concepts=replace(dataset.concepts, parts=np.array(list(owners.values())).T),
        records=[
            replace(record, points=np.concatenate(points[index]) if index in points else None)
            for index, record in enumerate(dataset.records)
        ],
    )


def _row_points(sheet: Sheet, row: Row, part: int, image: Path) -> np.ndarray:
    mask = sheet.column("mask")
    if mask is not None and row.cells[mask]:
        return mask_points(part, read_image(sheet.path.parent / posix(row.cells[mask])).max(2) > 0)
    columns = [sheet.column(name) for name in ("x", "y", "width", "height")]
    numbers = np.array([np.nan if i is None else sheet.number(row, i) for i in columns])
    size = upright_size(image)
    corner, extent = numbers[:2] / size, np.nan_to_num(numbers[2:]) / size
    if not ((corner >= 0) & (corner <= 1) & (extent >= 0)).all():
        raise sheet.error(row, f"give a mask, or x and y inside the {size[0]} x {size[1]} image.")
    inside = mask_points(part, np.ones((14, 14) if extent.any() else (1, 1), bool))
    return inside * (1, *extent) + (0, *corner)
