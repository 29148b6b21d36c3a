"""Where concepts are: a user's keypoints, boxes or masks, all turned into points."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.data.coordinates import Coordinates
from otfcbm.data.images import upright_size
from otfcbm.data.masks import box_points, mask_points, read_mask
from otfcbm.data.matching import ImageIndex
from otfcbm.data.records import Dataset
from otfcbm.data.tables import IMAGE_HEADINGS, Row, Sheet, read_sheet
from otfcbm.data.text import folded, posix, some_of


def with_locations(dataset: Dataset, path: Path) -> Dataset:
    """Reads `image`, `part`, then `x`, `y` with or without `width`, `height`, or else `mask`.

    Coordinates are pixels or percentages of the upright image. A part belongs to every concept
    whose name contains it: "wing" locates both "blue wing" and "striped wing".
    """
    assert dataset.concepts is not None
    sheet, images = read_sheet(path), ImageIndex(dataset.records)
    image, part = sheet.column(*IMAGE_HEADINGS), sheet.column("part", "concept")
    if image is None or part is None:
        raise sheet.error(sheet.header, "the columns 'image' and 'part' are needed.")
    if not sheet.rows:
        raise sheet.error(sheet.header, "no rows follow the header.")
    coordinates, mask, visible = (
        Coordinates.of(sheet),
        sheet.column("mask"),
        sheet.column("visible"),
    )
    _check_units(sheet)
    names = [f" {folded(name)} " for name in dataset.concepts.names]
    owners: dict[str, list[bool]] = {}
    points, notes = defaultdict(list), []
    for row in sheet.rows:
        index, key = images.find(sheet, row, image), folded(row.cells[part])
        if key not in owners:
            owners[key] = [f" {key} " in name for name in names]
        if not any(owners[key]):
            raise sheet.error(row, f"no concept's name contains '{row.cells[part]}'.")
        file, number = dataset.records[index].image, list(owners).index(key)
        assert isinstance(file, Path)
        try:
            size = upright_size(file)
        except InputError:
            notes.append(f"Left out, line {row.line} of '{path.name}': its image cannot be read.")
            continue
        if visible is not None and sheet.number(row, visible) == 0:
            found = np.zeros((0, 3))
        elif mask is not None and row.cells[mask]:
            found = mask_points(number, _mask(sheet, row, mask, size))
            if not len(found):
                notes.append(f"Nothing is painted in the mask '{row.cells[mask]}'.")
        else:
            found = box_points(number, coordinates.box(row, size))
        points[index].append(found)
    read = {image, part, mask, visible, *coordinates.start, *coordinates.second}
    if others := [cell for i, cell in enumerate(sheet.header.cells) if i not in read]:
        notes.append(f"Left out, columns of '{path.name}': {some_of(others)}.")
    return replace(
        dataset,
        concepts=replace(dataset.concepts, parts=np.array(list(owners.values())).T),
        records=[
            replace(record, points=np.concatenate(points[index]) if index in points else None)
            for index, record in enumerate(dataset.records)
        ],
    ).noted(*notes)


def _check_units(sheet: Sheet) -> None:
    if (column := sheet.column("unit", "units")) is None:
        return
    for row in sheet.rows:
        if folded(row.cells[column]) not in ("", "px", "pixel", "pixels"):
            raise sheet.error(row, "write pixels, or percentages with their sign, and no unit.")


def _mask(sheet: Sheet, row: Row, column: int, size: tuple[int, int]) -> np.ndarray:
    try:
        return read_mask(sheet.path.parent / posix(row.cells[column]), size)
    except InputError as error:
        raise sheet.error(row, str(error)) from error
