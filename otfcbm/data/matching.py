"""Finding the record that a row of a user's table is about."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from otfcbm.data.records import Record
from otfcbm.data.tables import Row, Sheet
from otfcbm.data.text import posix


class ImageIndex:
    """Records by any ending of their path: "cat/1.jpg", or "1.jpg" if only one is so called."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._records: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, record in enumerate(records):
            if isinstance(record.image, Path):
                parts = _parts(record.image.absolute().as_posix())
                for start in range(len(parts)):
                    self._records[parts[start:]].append(index)

    def __contains__(self, name: str) -> bool:
        return _parts(name) in self._records

    def find(self, sheet: Sheet, row: Row, column: int) -> int:
        name = row.cells[column]
        matches = self._records.get(_parts(name), [])
        if not matches:
            raise sheet.error(row, f"the data has no image '{name}'. Check its path.")
        if len(matches) > 1:
            raise sheet.error(row, f"{len(matches)} images are called '{name}'. Add its folder.")
        return matches[0]


def _parts(name: str) -> tuple[str, ...]:
    path = posixpath.normpath(unicodedata.normalize("NFC", posix(name)).casefold())
    return tuple(part for part in PurePosixPath(path).parts if part != "..")
