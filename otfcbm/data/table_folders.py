"""A folder whose CSV files say what its images are: one for each split, as WBCAtt has."""

from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.data.folders import left_out_notes
from otfcbm.data.listing import is_listing, read_listings
from otfcbm.data.records import Dataset, Split
from otfcbm.data.splits import split_in
from otfcbm.data.tables import TABLE_SUFFIXES, Sheet, read_sheet
from otfcbm.data.text import some_of
from otfcbm.data.tree import is_hidden, scan

ORDER: tuple[Split, ...] = ("train", "validation", "test")


def table_files(folder: Path) -> list[Path]:
    tables = (path for path in folder.iterdir() if path.suffix.lower() in TABLE_SUFFIXES)
    return sorted(path for path in tables if path.is_file() and not is_hidden(path.name))


def split_tables(files: list[Path]) -> list[tuple[Sheet, Split]]:
    """The listings among the files that are named after a split, if one is for training."""
    if not any(split_in(path.stem) == "train" for path in files):
        return []
    named = [
        (read_sheet(path), split)
        for split in ORDER
        for path in files
        if split_in(path.stem) == split
    ]
    tables = [(sheet, split) for sheet, split in named if is_listing(sheet)]
    for split in ORDER:
        if len(rivals := [sheet.path.name for sheet, its in tables if its == split]) > 1:
            raise InputError(
                f"The {split} split can be read from any of {some_of(rivals)}. Join them, or "
                f"leave only one in the folder."
            )
    return tables if tables and tables[0][1] == "train" else []


def only_table(files: list[Path]) -> list[tuple[Sheet, Split]]:
    """The folder's table, if it has just one and that is a listing."""
    if len(files) != 1 or not is_listing(sheet := read_sheet(files[0])):
        return []
    return [(sheet, split_in(files[0].stem) or "train")]


def read_table_folder(
    folder: Path, tables: list[tuple[Sheet, Split]], *, with_concepts: bool
) -> Dataset:
    dataset = read_listings(folder.resolve().name, tables, with_concepts=with_concepts)
    read = {sheet.path for sheet, _ in tables}
    if others := [path.name for path in table_files(folder) if path not in read]:
        dataset = dataset.noted(
            f"Left out, tables that name no split or have no 'label' column: {some_of(others)}."
        )
    used = {record.image for record in dataset.records if isinstance(record.image, Path)}
    return dataset.noted(*left_out_notes(scan(folder), used, "that no table lists"))
