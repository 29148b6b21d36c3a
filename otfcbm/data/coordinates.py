"""The point or box in a row of a user's table, converted or refused but never guessed."""

import math
import re
from dataclasses import dataclass
from typing import Self

from otfcbm.data.boxes import Box, clipped
from otfcbm.data.tables import WORDS, Row, Sheet, as_number

OVERHANG = 0.02  # of the image; labelling tools round boxes past its edge
THOUSANDS = re.compile(r"[1-9]\d?[,.]\d{3}")


@dataclass(frozen=True)
class Coordinates:
    """Which columns hold a point, and a box's size or its far corner."""

    sheet: Sheet
    start: tuple[int | None, int | None]
    second: tuple[int | None, int | None]
    second_is_corner: bool

    @classmethod
    def of(cls, sheet: Sheet) -> Self:
        def pair(*patterns: str) -> tuple[int | None, int | None]:
            x, y = (sheet.column(*(p.format(axis) for p in patterns)) for axis in "xy")
            return x, y

        start = pair("{}", "{}min", "{} min", "{}0", "{}1")
        corner = pair("{}max", "{} max", "{}2", *["{}1"] * (pair("{}0")[0] is not None))
        if corner != (None, None):
            return cls(sheet, start, corner, True)
        return cls(sheet, start, (sheet.column("width", "w"), sheet.column("height", "h")), False)

    def box(self, row: Row, size: tuple[int, int]) -> Box:
        """In fractions of the image. A point is a box with no extent."""
        cells = ["" if i is None else row.cells[i] for i in (*self.start, *self.second)]
        values = [self._number(row, *pair) for pair in zip(cells, size * 2, strict=True)]
        given = [not math.isnan(value) for value in values]
        if given not in ([True] * 4, [True, True, False, False]):
            raise self.sheet.error(row, "give a mask, or x and y, or x, y, width and height.")
        bare = [v for v, cell in zip(values, cells, strict=True) if "%" not in cell and v >= 0]
        if bare and max(bare) <= 1 and any(value % 1 for value in bare):
            raise self.sheet.error(
                row,
                "these could be pixels in the very corner, or fractions of the image. Write "
                "pixels, or percentages with their sign, as 50%; x and y are a box's top left.",
            )
        x, y, right, bottom = (
            value if "%" in cell else value / length
            for value, cell, length in zip(values, cells, size * 2, strict=True)
        )
        if not given[2]:
            right, bottom = x, y
        elif not self.second_is_corner:
            right, bottom = x + right, y + bottom
        if not (0 <= x <= 1 and 0 <= y <= 1):
            raise self.sheet.error(row, f"give x and y inside the {size[0]} x {size[1]} image.")
        if not (x <= right <= 1 + OVERHANG and y <= bottom <= 1 + OVERHANG):
            raise self.sheet.error(
                row,
                f"the box is not inside the {size[0]} x {size[1]} image. Give its top left corner "
                f"as x and y, then its width and height.",
            )
        return clipped((x, y, right, bottom))

    def _number(self, row: Row, cell: str, length: int) -> float:
        text = "".join(cell.casefold().removesuffix("px").split())
        if self._may_be_thousands(text, length):
            raise self.sheet.error(
                row, f"the mark in '{cell}' may separate thousands. Write whole pixels, as 1200."
            )
        value = as_number(text)
        if value is None or cell.casefold() in WORDS:
            raise self.sheet.error(row, f"'{cell}' is not a number of pixels or a percentage.")
        return value

    def _may_be_thousands(self, text: str, length: int) -> bool:
        """Whether "1,200" fits the image either way, in a table with no other such decimals."""
        if not THOUSANDS.fullmatch(text) or int(text[:-4] + text[-3:]) > length:
            return False
        mark, columns = text[-4], [i for i in (*self.start, *self.second) if i is not None]
        cells = (row.cells[i] for row in self.sheet.rows for i in columns)
        return not any(mark in cell and not THOUSANDS.fullmatch(cell) for cell in cells)
