"""CSV files that list examples: an image, a text or both, a label, and perhaps concepts."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.data.classes import Entry, labelled_dataset
from otfcbm.data.concept_columns import read_concept_columns
from otfcbm.data.concept_limits import check_concepts
from otfcbm.data.records import Dataset, Record, Split
from otfcbm.data.splits import split_named
from otfcbm.data.tables import IMAGE_HEADINGS, LABEL_HEADINGS, TEXT_HEADINGS, Row, Sheet, read_sheet
from otfcbm.data.text import MAX_TEXT_LENGTH, folded, posix, some_of

SPLIT_HEADINGS = ("split", "set", "subset", "partition", "data set", "dataset", "usage", "phase")
MISSING_LABELS = ("n/a", "#n/a", "nan", "?")


def read_listing(path: Path, *, with_concepts: bool = True) -> Dataset:
    """Columns: `label`, `image` or `text` or both, optionally `split`, and then any concepts."""
    return read_listings(path.stem, [(read_sheet(path), "train")], with_concepts=with_concepts)


def read_listings(
    name: str, tables: Sequence[tuple[Sheet, Split]], *, with_concepts: bool
) -> Dataset:
    """One data set from several tables, each with the split of its rows unless they say."""
    entries = _spelt_alike([entry for sheet, split in tables for entry in _entries(sheet, split)])
    sheets = [sheet for sheet, _ in tables]
    if len({(entry.record.image is None, entry.record.text is None) for entry in entries}) > 1:
        names = some_of([sheet.path.name for sheet in sheets])
        raise InputError(f"Of {names}, only some have images or texts. Give all the same columns.")
    dataset = labelled_dataset(name, entries)
    images = [record.image for record in dataset.records if isinstance(record.image, Path)]
    if missing := [image.name for image in images if not os.path.isfile(image)]:  # noqa: PTH113
        dataset = dataset.noted(f"Missing files, {len(missing):,} in all: {some_of(missing, 5)}.")
    return _with_own_concepts(dataset, sheets) if with_concepts else dataset


def is_listing(sheet: Sheet) -> bool:
    inputs = sheet.column(*IMAGE_HEADINGS, *TEXT_HEADINGS)
    return inputs is not None and sheet.column(*LABEL_HEADINGS) is not None


def listed_inputs(sheet: Sheet) -> list[tuple[Path | None, str | None]]:
    """Each row's image, relative to the file, and text."""
    image, text = _image_column(sheet), sheet.column(*TEXT_HEADINGS)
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


def _entries(sheet: Sheet, default: Split) -> list[Entry]:
    label, split, file = sheet.column(*LABEL_HEADINGS), _split_column(sheet), _image_column(sheet)
    if label is None:
        raise sheet.error(sheet.header, "no column is called 'label'. Add a header row.")
    parts = {} if split is None else {cell: split_named(cell) for cell in _values(sheet, split)}
    entries = []
    for row, (image, text) in zip(sheet.rows, listed_inputs(sheet), strict=True):
        key = _required(sheet, row, label)
        if key.casefold() in MISSING_LABELS:
            raise sheet.error(row, f"'{key}' is no class. Give the row its label, or remove it.")
        part = default if split is None else parts[row.cells[split]]
        if part is None:
            raise sheet.error(row, "the split must be 'train', 'validation' or 'test'.")
        if text is not None and len(text) > MAX_TEXT_LENGTH:
            raise sheet.error(row, f"the text is over the limit of {MAX_TEXT_LENGTH:,} characters.")
        identity = folded(str(text)) if file is None else posix(row.cells[file])
        entries.append(Entry(key, Record(0, image, text, part), identity.removeprefix("./")))
    return entries


def _spelt_alike(entries: list[Entry]) -> list[Entry]:
    """Each class in its commonest spelling."""
    first: dict[str, str] = {}
    counts = Counter(entry.class_key for entry in entries)
    spelling = {key: first.setdefault(folded(key), key) for key, _ in counts.most_common()}
    return [entry._replace(class_key=spelling[entry.class_key]) for entry in entries]


def _with_own_concepts(dataset: Dataset, sheets: Sequence[Sheet]) -> Dataset:
    first = sheets[0]
    taken = {first.column(*LABEL_HEADINGS), first.column(*TEXT_HEADINGS)}
    taken |= {_image_column(first), _split_column(first)}
    found = read_concept_columns(sheets, taken, dataset, per_example=True, may_have_others=True)
    dataset, keys = dataset.noted(*found.notes), found.concepts.keys
    if len(keys) < 2:
        return dataset.noted(
            *(f"Left out, the column '{key}': one concept is too few." for key in keys)
        )
    check_concepts(keys, f"'{first.path.name}'")
    records = [
        replace(record, concepts=values)
        for record, values in zip(dataset.records, found.values, strict=True)
    ]
    return found.labelling(replace(dataset, records=records))


def _image_column(sheet: Sheet) -> int | None:
    """Of a file's name and its path, the one that leads to the files."""
    columns = sheet.columns(*IMAGE_HEADINGS)
    for column in columns:
        paths = (sheet.path.parent / posix(row.cells[column]) for row in sheet.rows[:20])
        if any(map(os.path.isfile, paths)):
            return column
    return columns[0] if columns else None


def _split_column(sheet: Sheet) -> int | None:
    """The one called so, or else any in which every value names a split."""
    if (column := sheet.column("split")) is not None:
        return column
    for column in sheet.columns(*SPLIT_HEADINGS):
        if any(map(split_named, _values(sheet, column))):
            return column
    taken = sheet.columns(*LABEL_HEADINGS, *TEXT_HEADINGS)
    for column in range(len(sheet.header.cells)):
        values = _values(sheet, column)
        if column not in taken and len(values) > 1 and all(map(split_named, values)):
            return column
    return None


def _values(sheet: Sheet, column: int) -> set[str]:
    return {row.cells[column] for row in sheet.rows}


def _required(sheet: Sheet, row: Row, column: int) -> str:
    if not row.cells[column]:
        raise sheet.error(row, f"'{sheet.header.cells[column]}' is empty. Fill it in.")
    return row.cells[column]
