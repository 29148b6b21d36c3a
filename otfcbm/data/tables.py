"""CSV files as spreadsheets save them."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.data.text import folded, read_text

DELIMITERS = ",;\t|"
WORDS = {"yes": 1.0, "true": 1.0, "y": 1.0, "x": 1.0, "no": 0.0, "false": 0.0, "n": 0.0}
UNKNOWN = {"", "na", "n/a", "nan", "null", "none", "?", "-", "#n/a"}


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """A table whose first row may be its header."""

    path: Path
    header: Row
    rows: list[Row]

    def error(self, row: Row, cause: str) -> InputError:
        return InputError(f"'{self.path.name}', line {row.line}: {cause}")

    def column(self, *names: str) -> int | None:
        """The position of the first of these headings that the table has."""
        headings = [folded(cell) for cell in self.header.cells]
        name = next((name for name in names if name in headings), None)
        if name is not None and headings.count(name) > 1:
            raise self.error(self.header, f"two columns are called '{name}'. Rename one.")
        return None if name is None else headings.index(name)

    def number(self, row: Row, column: int) -> float:
        """A cell as a number: NaN if it is left unknown. Takes 0,5 and 50% and yes."""
        text = row.cells[column].casefold().replace("\N{MINUS SIGN}", "-")
        if text in UNKNOWN or text in WORDS:
            return WORDS.get(text, float("nan"))
        try:
            return float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
        except ValueError as error:
            heading = self.header.cells[column]
            raise self.error(
                row, f"'{row.cells[column]}' under '{heading}' is not a number."
            ) from error


def read_sheet(path: Path) -> Sheet:
    """Skips blank rows, empty columns and title rows. Rows must fit the header."""
    text = read_text(path)
    try:
        rows = _parse(text, max(DELIMITERS, key=lambda mark: _fit(text[:20_000], mark)))
    except csv.Error as error:
        raise InputError(f"'{path.name}' is not valid CSV: {error}.") from error
    filled = [sum(map(bool, row.cells)) for row in rows]
    if not rows or max(filled) < 2:
        raise InputError(f"'{path.name}' has no table. It needs two columns or more.")
    # A header may leave its corner cell empty; a title fills a single cell and starts in it.
    start = next(i for i, row in enumerate(rows) if filled[i] > 1 or not row.cells[0])
    header, *body = rows[start:]
    sheet = Sheet(path, header, body)
    for row in body:
        if any(row.cells[len(header.cells) :]):
            raise sheet.error(
                row,
                f"there are {len(row.cells)} cells, but line {header.line} has "
                f"{len(header.cells)}. Put quotes around any value that holds the separator.",
            )
        row.cells.extend([""] * (len(header.cells) - len(row.cells)))
    used = [i for i in range(len(header.cells)) if any(row.cells[i] for row in rows[start:])]
    header, *body = (Row(row.line, [row.cells[i] for i in used]) for row in rows[start:])
    return Sheet(path, header, [row for row in body if row.cells != header.cells])


def _parse(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [row for row in rows if any(row.cells) and not row.cells[0].startswith("sep=")]


def _fit(sample: str, delimiter: str) -> tuple[int, int]:
    """How many rows agree on a width above one. csv.Sniffer is misled by decimal commas."""
    widths = Counter(len(row.cells) for row in _parse(sample, delimiter) if len(row.cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
