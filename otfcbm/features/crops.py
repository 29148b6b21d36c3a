"""A record as the encoder sees it: a square crop, and the points at which its parts show."""

from dataclasses import dataclass, field
from zlib import crc32

import numpy as np

from otfcbm.data.boxes import WHOLE, crop, to_window
from otfcbm.data.images import read_image
from otfcbm.data.records import Record


@dataclass(frozen=True)
class Crop:
    pixels: np.ndarray  # [side, side, 3]
    points: np.ndarray | None = None  # [n, 3]: a part, then x and y as fractions of the crop
    covered: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # parts painted out
    true_colours: bool = True  # whether the record's colour labels still hold

    @property
    def checksum(self) -> int:
        """Seeds every random choice about the crop, so that its copies are found in the cache."""
        return crc32(self.pixels.tobytes())

    def cells(self, grid: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row and the column of each point on a grid that spans the crop, and its part."""
        points = np.zeros((0, 3)) if self.points is None else self.points
        # A keypoint just outside a tight box belongs to the cell at its edge.
        columns, rows = (points[:, 1:] * grid).clip(0, grid - 1).astype(int).T
        return rows, columns, points[:, 0].astype(int)

    def marks(self, grid: int, part_count: int) -> np.ndarray:
        """[grid * grid, P], 1 where a cell holds a point of a part."""
        marks = np.zeros((grid, grid, part_count), np.float32)
        marks[self.cells(grid)] = 1
        return marks.reshape(grid * grid, part_count)


def crop_of(record: Record, side: int) -> Crop:
    assert record.image is not None
    box, points = record.box or WHOLE, record.points
    if points is not None:
        points = np.column_stack([points[:, 0], to_window(points[:, 1:], box)])
    return Crop(crop(read_image(record.image), box, (side, side)), points)
