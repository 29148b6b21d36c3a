"""A CSV file that lists examples: an image, a text or both, and a label."""

from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.data.folders import labelled_dataset
from otfcbm.data.records import Dataset, Record, Split
from otfcbm.data.tables import Row, Sheet, read_sheet
from otfcbm.data.text import folded

IMAGE_HEADINGS = ("image", "file", "filename", "file name", "path", "image path", "photo")
TEXT_HEADINGS = ("text", "caption")
LABEL_HEADINGS = ("label", "class")
SPLITS: dict[str, Split] = {"train": "train", "test": "test", "val": "test", "validation": "test"}


def read_listing(path: Path) -> Dataset:
    """Columns: `label`, `image` or `text` or both, and optionally `split`."""
    sheet = read_sheet(path)
    label, split = sheet.column(*LABEL_HEADINGS), sheet.column("split")
    if label is None:
        raise sheet.error(sheet.header, "no column is called 'label'. Add a header row.")
    spellings: dict[str, str] = {}
    keyed = []
    for row, (image, text) in zip(sheet.rows, listed_inputs(sheet), strict=True):
        key = _required(sheet, row, label)
        part = "train" if split is None else SPLITS.get(folded(row.cells[split]))
        if part is None:
            raise sheet.error(row, "the split must be 'train' or 'test'.")
        keyed.append((spellings.setdefault(folded(key), key), Record(0, image, text, part)))
    return labelled_dataset(path.stem, keyed)


def listed_inputs(sheet: Sheet) -> list[tuple[Path | None, str | None]]:
    """Each row's image, relative to the file, and text."""
    image, text = sheet.column(*IMAGE_HEADINGS), sheet.column(*TEXT_HEADINGS)
    if image is None and text is None:
        raise sheet.error(sheet.header, "no column is called 'image' or 'text'. Add a header row.")
    if not sheet.rows:
        raise InputError(f"'{sheet.path.name}' has a header and no rows.")
    return [
        (
            None if image is None else sheet.path.parent / posix(_required(sheet, row, image)),
            None if text is None else _required(sheet, row, text),
        )
        for row in sheet.rows
    ]


def posix(path: str) -> str:
    return path.replace("\\", "/")


def _required(sheet: Sheet, row: Row, column: int) -> str:
    if not row.cells[column]:
        raise sheet.error(row, f"'{sheet.header.cells[column]}' is empty. Fill it in.")
    return row.cells[column]
