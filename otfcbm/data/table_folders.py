"""A folder whose CSV files say what its images are: one for each split, as WBCAtt has."""

import re
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.data.folders import left_out_notes, read_class_folders, subfolders
from otfcbm.data.listing import is_listing, read_listings
from otfcbm.data.records import Dataset, Split
from otfcbm.data.splits import split_in, split_named
from otfcbm.data.tables import LABEL_HEADINGS, TABLE_SUFFIXES, Sheet, read_sheet
from otfcbm.data.text import folded, read_text, some_of
from otfcbm.data.tree import is_hidden, scan

Table = tuple[Sheet, Split]
ORDER: tuple[Split, ...] = ("train", "validation", "test")


def read_tables_or_folders(folder: Path, concept_file: Path | None) -> Dataset:
    """By its tables if one is named for training or it has no class folders; else by those."""
    files = _table_files(folder)
    if tables := _split_tables([(path, split_in(path.stem)) for path in files]):
        return _read_tables(folder, tables, files, concept_file)
    try:
        dataset = read_class_folders(folder)
    except InputError:
        if not (tables := _only_table(files) or _tables_in_split_folders(folder)):
            raise
        return _read_tables(folder, tables, files, concept_file)
    others = [
        path for path in files if not concept_file or path.resolve() != concept_file.resolve()
    ]
    tables = _only_table(others)
    if tables and len(dataset.classes) == 1:
        return _read_tables(folder, tables, files, concept_file)
    for sheet, _ in tables:
        _check_agreement(dataset, sheet)
    hint = "Give it as the data, or as --concepts."
    return dataset.noted(
        *(f"Not read: '{path.name}'. {hint}" for path in others if not concept_file)
    )


def _table_files(folder: Path) -> list[Path]:
    """Those in the folder, or in the one folder that it wraps."""
    visible = [path for path in folder.iterdir() if not is_hidden(path.name)]
    if len(visible) == 1 and visible[0].is_dir() and not visible[0].is_symlink():
        return _table_files(visible[0])
    return sorted(
        path for path in visible if path.suffix.lower() in TABLE_SUFFIXES and path.is_file()
    )


def _listing(path: Path) -> Sheet | None:
    """Faults are reported only in a file that speaks of labels: others are none of our business."""
    if not re.search("|".join(LABEL_HEADINGS), read_text(path)[:20_000], re.IGNORECASE):
        return None
    sheet = read_sheet(path)
    return sheet if is_listing(sheet) else None


def _split_tables(files: list[tuple[Path, Split | None]]) -> list[Table]:
    """The listings among files of known splits, if one is for training."""
    tables = []
    for split in ORDER:
        sheets = [sheet for path, its in files if its == split and (sheet := _listing(path))]
        if len(sheets) > 1:
            raise InputError(
                f"The {split} split can be read from any of "
                f"{some_of([sheet.path.name for sheet in sheets])}. Join them, or leave only one."
            )
        if split == "train" and not sheets:
            return []
        tables += [(sheet, split) for sheet in sheets]
    return tables


def _tables_in_split_folders(folder: Path) -> list[Table]:
    named = [(inner, split) for inner in subfolders(folder) if (split := split_named(inner.name))]
    return _split_tables([(path, split) for inner, split in named for path in _table_files(inner)])


def _only_table(files: list[Path]) -> list[Table]:
    if len(files) != 1 or not (sheet := _listing(files[0])):
        return []
    return [(sheet, split_in(files[0].stem) or "train")]


def _check_agreement(dataset: Dataset, sheet: Sheet) -> None:
    label = sheet.column(*LABEL_HEADINGS)
    assert label is not None
    listed = sorted({row.cells[label] for row in sheet.rows})
    known = {folded(name) for name in (*dataset.classes, *dataset.class_keys)}
    # Numbers may be codes for the same classes.
    if not any(name.isdigit() or folded(name) in known for name in listed):
        raise InputError(
            f"'{dataset.name}' can be read in two ways: by its folders, as the classes "
            f"{some_of(dataset.class_keys, 5)}, or by '{sheet.path.name}', as the classes "
            f"{some_of(listed, 5)}. Give that file as the data, or move it out."
        )


def _read_tables(
    folder: Path, tables: list[Table], files: list[Path], concept_file: Path | None
) -> Dataset:
    dataset = read_listings(folder.resolve().name, tables, with_concepts=concept_file is None)
    read = {sheet.path for sheet, _ in tables} | {concept_file}
    if others := [path.name for path in files if path not in read]:
        dataset = dataset.noted(
            f"Left out, tables that name no split or have no 'label' column: {some_of(others)}."
        )
    used = {record.image for record in dataset.records if isinstance(record.image, Path)}
    return dataset.noted(*left_out_notes(scan(folder), used, "that no table lists"))
