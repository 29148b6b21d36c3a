"""A table's columns as concepts: numbers are one each, and words a group of alternatives."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.data.concept_limits import MAX_CONCEPTS
from otfcbm.data.images import SUFFIXES
from otfcbm.data.records import Concepts, Dataset
from otfcbm.data.tables import IMAGE_HEADINGS, UNKNOWN, WORDS, Row, Sheet, as_number
from otfcbm.data.text import folded, readable

MAX_ALTERNATIVES = 30
MAX_WORDS = 6  # in one alternative
NOTHING = ("nil", "none", "absent", "no")
BOOKKEEPING = re.compile(
    r"(.* )?(id|index|idx|remarks?|notes?|comments?|url|date|timestamp)|unnamed.*|description"
    r"|split|fold|source|author|annotator|labell?er|photographer|licen[cs]e|patient"
    r"|(label|class) (name|number|code)"
)


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    places: Sequence[tuple[Sheet, Row]]  # where each cell is

    def error(self, position: int, cause: str) -> InputError:
        sheet, row = self.places[position]
        return sheet.error(row, cause)


@dataclass(frozen=True)
class ConceptColumns:
    concepts: Concepts
    values: np.ndarray  # [rows, M] in 0..1; NaN is unknown
    notes: list[str]
    only_ticks: bool  # so blanks were read as "no"

    def labelling(self, dataset: Dataset) -> Dataset:
        """The data set, whose records hold these values, with its classes' means."""
        if self.only_ticks:  # A class with no tick at all may never have been looked at.
            ticked = {
                r.label for r in dataset.records if r.concepts is not None and 1 in r.concepts
            }
            records = [
                r if r.label in ticked else replace(r, concepts=None) for r in dataset.records
            ]
            dataset = replace(dataset, records=records)
        return replace(dataset, concepts=self.concepts).with_class_means()


def read_concept_columns(
    sheets: Sequence[Sheet],
    taken: Collection[int | None],
    dataset: Dataset,
    *,
    per_example: bool,
    may_have_others: bool,
) -> ConceptColumns:
    """From the columns that are not `taken` in the first sheet, over the rows of all sheets.

    A column of other numbers than 0..1 is an error in a plain table of labels. It is left out
    of one that `may_have_others`, or that has columns of words.
    """
    classes = {folded(name) for name in (*dataset.classes, *dataset.class_keys)}
    columns = _columns(sheets, taken)
    worded = [_holds_words(column) for column in columns]
    reasons = [
        _why_no_alternatives(column, classes, per_example) if words else _why_no_numbers(column)
        for column, words in zip(columns, worded, strict=True)
    ]
    has_groups = any(words and not why for words, why in zip(worded, reasons, strict=True))
    keys, names, groups, blocks, notes = [], [], [], [], []
    blanks = []  # of the plain columns
    for column, words, why in zip(columns, worded, reasons, strict=True):
        if not why and (words or (has_groups and _is_yes_and_no(column))):
            alternatives, block = _alternatives(column)
            keys += [f"{column.heading}::{value}" for value in alternatives]
            names += [_name(readable(column.heading), value) for value in alternatives]
            groups += [readable(column.heading)] * len(alternatives)
            blocks.append(block)
            notes += _slips(column.heading, alternatives, np.nansum(block, 0))
        elif not why:
            try:
                blocks.append(_shares(column))
            except InputError as error:
                if not (may_have_others or has_groups):
                    raise
                why = str(error).removesuffix(".")
            else:
                keys.append(column.heading)
                names.append(readable(column.heading))
                groups.append("")
                blanks.append([not cell for cell in column.cells])
        if why:
            notes.append(f"Left out, the column '{column.heading}' is no concept: {why}.")
        if len(keys) > MAX_CONCEPTS:
            raise sheets[0].error(sheets[0].header, f"there are over {MAX_CONCEPTS:,} concepts.")
    rows = sum(len(sheet.rows) for sheet in sheets)
    values = np.hstack([np.zeros((rows, 0), np.float32), *blocks])
    only_ticks = _blanks_to_no(values, [not group for group in groups], blanks) and not has_groups
    exclusive = tuple(map(bool, groups)) if has_groups else ()
    concepts = replace(Concepts.plain(keys, names), groups=tuple(groups), exclusive=exclusive)
    return ConceptColumns(concepts, values, notes, only_ticks)


def _columns(sheets: Sequence[Sheet], taken: Collection[int | None]) -> list[Column]:
    """Other sheets are matched by heading; one that lacks a column leaves it unknown."""
    first = sheets[0]
    places = [(sheet, row) for sheet in sheets for row in sheet.rows]
    positions = [{folded(cell): i for i, cell in enumerate(one.header.cells)} for one in sheets]
    columns = []
    for index, heading in enumerate(first.header.cells):
        if index in taken:
            continue
        # Only a leading column, which is where row numbers go, may do without a name.
        if (not heading and index) or (heading and positions[0][folded(heading)] != index):
            raise first.error(first.header, "each concept's column needs a name of its own.")
        found = [position.get(folded(heading)) for position in positions]
        cells = [
            "" if at is None else row.cells[at]
            for sheet, at in zip(sheets, found, strict=True)
            for row in sheet.rows
        ]
        columns.append(Column(heading, cells, places))
    return columns


def _known(column: Column) -> Counter[str]:
    """How often each value occurs. Among words, "none" is an answer."""
    unknown = UNKNOWN - {"none"}
    return Counter({c: n for c, n in Counter(column.cells).items() if c.casefold() not in unknown})


def _holds_words(column: Column) -> bool:
    """A stray word among numbers, or among yes and no, is a slip rather than an alternative."""
    counts = _known(column)
    words = sum(count for cell, count in counts.items() if as_number(cell) is None)
    digits = sum(
        count
        for cell, count in counts.items()
        if as_number(cell) is not None and cell.casefold() not in {*WORDS, "none"}
    )
    answers = sum(count for cell, count in counts.items() if cell.casefold() in WORDS)
    return words > digits and (words > 1 or not answers)


def _is_yes_and_no(column: Column) -> bool:
    return {WORDS.get(cell.casefold()) for cell in _known(column)} == {0, 1}


def _why_no_numbers(column: Column) -> str:
    if not column.heading:
        return "it has no heading"
    if not _known(column):
        return "it is empty"
    # "musical notes" may be a concept, and then it holds labels.
    numbers = [as_number(cell) for cell in _known(column)]
    labels = all(number is not None and not number > 1 for number in numbers)
    is_counter = folded(column.heading) in ("id", "index", "fold", "split")
    is_bookkeeping = BOOKKEEPING.fullmatch(folded(column.heading)) and (is_counter or not labels)
    return "it is bookkeeping" if is_bookkeeping else ""


def _why_no_alternatives(column: Column, classes: set[str], per_example: bool) -> str:
    counts = _known(column)
    values, heading = {folded(cell) for cell in counts}, folded(column.heading)
    if heading in IMAGE_HEADINGS or any(PurePosixPath(v).suffix in SUFFIXES for v in values):
        return "it holds file names"
    if not heading or BOOKKEEPING.fullmatch(heading):
        return "it is bookkeeping"
    if values <= classes and len(values) > 1:
        return "it repeats the class"
    if len(values) < 2:
        return "it has only one value"
    if not any(re.search(r"[^\W\d_]", value) for value in values):
        return "it holds no words"
    if len(values) > MAX_ALTERNATIVES:
        return f"it has {len(values):,} different values, and a group at most {MAX_ALTERNATIVES}"
    seldom_repeated = per_example and len(values) > 0.6 * counts.total()
    if seldom_repeated or any(len(value.split()) > MAX_WORDS for value in values):
        return "it is free text"
    return ""


def _alternatives(column: Column) -> tuple[list[str], np.ndarray]:
    """Each value in its commonest spelling, and [rows, values] with a 1 for the one chosen."""
    counts = _known(column)
    is_answer = _is_yes_and_no(column)
    meaning = {
        cell: ("no", "yes")[int(WORDS[cell.casefold()])]
        if is_answer
        else folded(cell).replace("-", " ")
        for cell in counts
    }
    spelling: dict[str, str] = {}
    for cell, _ in counts.most_common():
        spelling.setdefault(meaning[cell], meaning[cell] if is_answer else " ".join(cell.split()))
    order = sorted(spelling)
    chosen = np.array(
        [order.index(meaning[cell]) if cell in meaning else -1 for cell in column.cells]
    )
    block = (chosen[:, None] == np.arange(len(order))).astype(np.float32)
    block[chosen < 0] = np.nan
    return [spelling[value] for value in order], block


def _slips(heading: str, values: list[str], counts: np.ndarray) -> list[str]:
    common = [value for value, count in zip(values, counts, strict=True) if count > 1]
    return [
        f"Only one row has '{value}' under '{heading}'. Is it a slip for '{close[0]}'?"
        for value, count in zip(values, counts, strict=True)
        if count == 1 and (close := difflib.get_close_matches(value, common, 1, 0.8))
    ]


def _name(group: str, value: str) -> str:
    if folded(value) in ("yes", "present"):
        return group
    noun = group.removeprefix("has ")
    return f"no {noun}" if folded(value) in NOTHING else f"{readable(value)} {noun}"


def _shares(column: Column) -> np.ndarray:
    """[rows, 1] in 0..1."""
    numbers = {cell: as_number(cell) for cell in dict.fromkeys(column.cells)}
    for cell, number in numbers.items():
        if number is None:
            cause = f"'{cell}' under '{column.heading}' is not a number."
        elif number < 0 or number > 1:
            cause = f"'{cell}' is not between 0 and 1. Write a percentage with its sign, as 75%."
        else:
            continue
        raise column.error(column.cells.index(cell), cause)
    return np.array([[numbers[cell]] for cell in column.cells], np.float32)


def _blanks_to_no(values: np.ndarray, plain: list[bool], blanks: list[list[bool]]) -> bool:
    """Where the plain columns hold only ticks, a blank is "no", and "?" still unknown."""
    ticks = values[:, plain]
    if not ticks.size or not (np.isnan(ticks) | (ticks == 1)).all():
        return False
    values[:, plain] = np.where(np.transpose(blanks), 0, ticks)
    return True
