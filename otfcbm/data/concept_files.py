"""A user's concepts: a list of words, a class-to-concepts JSON, or a table of labels."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.base.paths import asset
from otfcbm.data.concept_columns import read_concept_columns
from otfcbm.data.concept_limits import MAX_NAME_LENGTH, check_concepts
from otfcbm.data.matching import ImageIndex
from otfcbm.data.names import Lookup
from otfcbm.data.records import Concepts, Dataset
from otfcbm.data.tables import (
    IMAGE_HEADINGS,
    LABEL_HEADINGS,
    TABLE_SUFFIXES,
    Row,
    Sheet,
    read_sheet,
)
from otfcbm.data.text import folded, read_text, readable

GENERAL_VOCABULARY = asset("concepts", "general.txt")
LIST_TITLES = ("concept", "concepts", "attribute", "attributes", "name")


def with_concept_file(dataset: Dataset, path: Path) -> Dataset:
    """The data set with the file's concepts in place of its own, and their labels if it has any."""
    bare = dataset.without_concepts()
    if path.suffix.lower() == ".json":
        return _with_json(bare, path)
    text = read_text(path)
    if path.suffix.lower() in TABLE_SUFFIXES:
        if re.search(r"[,;\t|] *[^\s,;|]", re.sub(r'"[^"]*"', "x", text)):
            return _with_table(bare, read_sheet(path))
        text = "\n".join(map(_unquoted, text.splitlines()))
    return with_concept_list(bare, text, f"'{path.name}'")


def _unquoted(line: str) -> str:
    """The one cell of a list that a spreadsheet saved."""
    cell = line.strip().rstrip(",;\t| ")
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'".*"', cell) else cell


def with_concept_list(dataset: Dataset, text: str, source: str) -> Dataset:
    keys = _listed(text, source)
    distinct = _distinct(keys)
    repeats = Counter(keys) - Counter(distinct.values())
    dataset = dataset.noted(*(f"Duplicate concept, kept once: '{key}'." for key in repeats))
    return replace(dataset, concepts=_concepts(list(distinct.values()), source))


def general_concepts() -> list[str]:
    return _listed(read_text(GENERAL_VOCABULARY), GENERAL_VOCABULARY.name)


def _listed(text: str, source: str) -> list[str]:
    """One concept a line. Blank lines, # comments, bullets and a title such as "Concepts:" go."""
    keys: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        key = re.sub(r"^([-*\N{BULLET}]|\d+[.)])\s+", "", line.strip()).rstrip(",; \t")
        if not key or key.startswith("#") or key.endswith(":"):
            continue
        if len(key) > MAX_NAME_LENGTH:
            raise InputError(
                f"{source}, line {number}: this is over the limit of {MAX_NAME_LENGTH} characters. "
                f"Put one concept on each line."
            )
        if re.search(r"[\t;]|,.*,", key):
            raise InputError(
                f"{source}, line {number}: this looks like several concepts or a table. Put one "
                f"concept on each line, or give a table of labels the ending .csv."
            )
        if keys or folded(key) not in LIST_TITLES:
            keys.append(key)
    return keys


def _distinct(keys: Sequence[str]) -> dict[str, str]:
    first: dict[str, str] = {}
    for key in keys:
        first.setdefault(folded(key), key)
    return first


def _concepts(keys: Sequence[str], source: str) -> Concepts:
    check_concepts(keys, source)
    return Concepts.plain(keys, [readable(key) for key in keys])


def _with_json(dataset: Dataset, path: Path) -> Dataset:
    source = f"'{path.name}'"
    try:
        pairs = json.loads(read_text(path), object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {error.lineno}: {error.msg}.") from error
    except RecursionError as error:
        raise InputError(f"{source} is nested too deeply to be a list for each class.") from error
    if not isinstance(pairs, tuple) or not all(
        isinstance(keys, list) and all(isinstance(key, str) and key.strip() for key in keys)
        for _, keys in pairs
    ):
        raise InputError(f'{source} must give each class a list, as {{"cat": ["whiskers"]}}.')
    distinct = _distinct([key.strip() for _, keys in pairs for key in keys])
    concepts = _concepts(list(distinct.values()), source)
    column_of = {key: column for column, key in enumerate(distinct)}
    find_class = Lookup("class", dataset.classes, dataset.class_keys)
    table = np.zeros((len(dataset.classes), len(distinct)), np.float32)
    for name, keys in pairs:
        table[find_class(name), [column_of[folded(key)] for key in keys]] = 1
    _check_every_class(dataset, {find_class(name) for name, _ in pairs}, source)
    return replace(dataset, concepts=concepts, class_concepts=table)


def _with_table(dataset: Dataset, sheet: Sheet) -> Dataset:
    """A column for each concept, and a row for each class or for each image."""
    if not sheet.rows:
        raise sheet.error(sheet.header, "no rows follow. A plain list has one concept a line.")
    source, images = f"'{sheet.path.name}'", ImageIndex(dataset.records)
    files, label = sheet.columns(*IMAGE_HEADINGS), sheet.column(*LABEL_HEADINGS)
    # Of a file's name and its path, the path tells namesakes apart.
    files.sort(key=lambda i: (sheet.rows[0].cells[i] not in images, -len(sheet.rows[0].cells[i])))
    key = files[0] if files else label or 0
    per_image = bool(files) or sheet.rows[0].cells[key] in images
    found = read_concept_columns(
        [sheet], {key, label}, dataset, per_example=per_image, may_have_others=False
    )
    keys, values = found.concepts.keys, found.values
    dataset = replace(dataset, concepts=found.concepts).noted(*found.notes)
    check_concepts(keys, " ".join([source, *(f"({note})" for note in found.notes)]))

    find_class = Lookup("class", dataset.classes, dataset.class_keys)
    labels: dict[int, np.ndarray] = {}
    for row, shares in zip(sheet.rows, values, strict=True):
        index = images.find(sheet, row, key) if per_image else _class(sheet, row, key, find_class)
        if not per_image and np.isnan(shares).any():
            name = keys[np.isnan(shares).argmax()]
            raise sheet.error(row, f"'{name}' has no value. Write 0 if the class lacks it.")
        if not np.array_equal(labels.setdefault(index, shares), shares, equal_nan=True):
            raise sheet.error(row, f"'{row.cells[key]}' was given other values above. Keep one.")
    if per_image:
        records = [replace(one, concepts=labels.get(i)) for i, one in enumerate(dataset.records)]
        return found.labelling(replace(dataset, records=records))
    _check_every_class(dataset, set(labels), source)
    table = np.stack([labels[index] for index in sorted(labels)])
    return replace(dataset, class_concepts=table)


def _class(sheet: Sheet, row: Row, column: int, find_class: Lookup) -> int:
    try:
        return find_class(row.cells[column])
    except InputError as error:
        raise sheet.error(row, str(error)) from error


def _check_every_class(dataset: Dataset, given: set[int], source: str) -> None:
    missing = [key for label, key in enumerate(dataset.class_keys) if label not in given]
    if missing:
        raise InputError(f"{source} says nothing of: {', '.join(missing[:10])}. Add every class.")
