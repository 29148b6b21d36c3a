"""CSV files as spreadsheets save them."""

import csv
import io
import math
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.data.text import MAX_TEXT_LENGTH, folded, read_text

DELIMITERS = ",;\t|"
NOT_ROWS = ("sep=", "```")  # Excel's hint, and the fence around a pasted table
TABLE_SUFFIXES = (".csv", ".tsv")
IMAGE_HEADINGS = (
    *("image", "file", "filename", "file name", "path", "image path", "photo"),
    *("filepath", "file path", "img path", "image file", "image name", "img name", "img"),
)
TEXT_HEADINGS = ("text", "caption")
LABEL_HEADINGS = ("label", "class")
YES = ("yes", "true", "y", "x", "\N{CHECK MARK}", "\N{HEAVY CHECK MARK}")
WORDS = dict.fromkeys(YES, 1.0) | dict.fromkeys(("no", "false", "n"), 0.0)
UNKNOWN = {"", "na", "n/a", "nan", "null", "none", "?", "-", "#n/a", "unknown"}
OPEN_QUOTE = 'a quote opens here and runs on into later rows. Close it, or write it as "".'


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

    def columns(self, *names: str) -> list[int]:
        """The positions of all of these headings that the table has."""
        return [column for name in names if (column := self.column(name)) is not None]

    def number(self, row: Row, column: int) -> float:
        value = as_number(row.cells[column])
        if value is None:
            heading = self.header.cells[column]
            raise self.error(row, f"'{row.cells[column]}' under '{heading}' is not a number.")
        return value


def as_number(cell: str) -> float | None:
    """NaN if the cell is left unknown, and None if it is no number. Takes 0,5 and 50% and yes."""
    text = unicodedata.normalize("NFKC", cell).casefold().replace("\N{MINUS SIGN}", "-")
    if text in UNKNOWN or text in WORDS:
        return WORDS.get(text, math.nan)
    try:
        value = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        return None
    return value / (100 if "%" in text else 1) if math.isfinite(value) else None


def read_sheet(path: Path) -> Sheet:
    """Skips blank rows, empty columns and title rows. Rows must fit the header."""
    text = read_text(path)
    delimiter = max(DELIMITERS, key=lambda mark: _fit(text[:20_000], mark))
    rows = _parse(text, delimiter, path.name)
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
    _check_no_rows_are_quoted(sheet, delimiter)
    used = [i for i in range(len(header.cells)) if any(row.cells[i] for row in rows[start:])]
    header, *body = (Row(row.line, [row.cells[i] for i in used]) for row in rows[start:])
    return Sheet(path, header, [row for row in body if row.cells != header.cells])


def _parse(text: str, delimiter: str, name: str) -> list[Row]:
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, done = [], 0
    try:
        for cells in reader:
            # Only a quote that runs past its line can swallow rows; others may be sloppy.
            if any("\n" in cell for cell in cells):
                spanned = [line.rstrip() + "\n" for line in lines[done : reader.line_num]]
                list(csv.reader(spanned, reader.dialect, strict=True))
            rows.append(Row(done + 1, [cell.replace("\0", "").strip() for cell in cells]))
            done = reader.line_num
    except csv.Error as error:
        cause = OPEN_QUOTE
        if len(lines[done]) > MAX_TEXT_LENGTH:
            cause = f"a value is over the limit of {MAX_TEXT_LENGTH:,} characters."
        elif "field limit" in str(error):
            cause = f"a value is over the limit of {MAX_TEXT_LENGTH:,} characters, or {cause}"
        raise InputError(f"'{name}', line {done + 1}: {cause}") from error
    return [row for row in rows if any(row.cells) and not row.cells[0].startswith(NOT_ROWS)]


def _check_no_rows_are_quoted(sheet: Sheet, delimiter: str) -> None:
    """Two stray quotes make valid CSV, in which the rows between them are one value."""
    long = [(row, i) for row in sheet.rows for i, cell in enumerate(row.cells) if "\n" in cell]
    if not long:
        return
    width = len(sheet.header.cells)
    values = [{row.cells[i] for row in sheet.rows} - {""} for i in range(width)]
    for row, column in long:
        inner = [line.split(delimiter) for line in row.cells[column].split("\n")[1:]]
        like_rows = sum(
            len(cells) == width and any(cells[i].strip() in values[i] for i in range(width))
            for cells in inner
        )
        if like_rows > len(inner) / 2:
            raise sheet.error(row, OPEN_QUOTE)


def _fit(sample: str, delimiter: str) -> tuple[int, int]:
    """How many rows agree on a width above one. csv.Sniffer is misled by decimal commas."""
    rows = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if len(row) > 1 and any(row))
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
