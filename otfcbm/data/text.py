"""Text files and the names in them."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from otfcbm.base.errors import InputError

MAX_TEXT_BYTES = 500_000_000
MAX_TEXT_LENGTH = 100_000


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size <= MAX_TEXT_BYTES:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_TEXT_BYTES + 1)  # A pipe does not tell its size.
            if len(text) <= MAX_TEXT_BYTES:
                return text
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"'{path}' is not UTF-8 text. Save it again as UTF-8.") from error
    raise InputError(f"'{path}' is over the limit of {MAX_TEXT_BYTES // 10**6} MB.")


def read_columns(path: Path) -> list[list[str]]:
    """The lines of a data set's index file, split at white space."""
    return [line.split() for line in read_text(path).splitlines() if line.strip()]


def read_numbers(path: Path, columns: int | None = None) -> np.ndarray:
    """A matrix of numbers split at white space, or its first few columns."""
    lines = read_text(path).splitlines()
    try:
        return np.loadtxt(lines, ndmin=2, usecols=range(columns) if columns else None)
    except ValueError as error:
        raise InputError(f"'{path}' is not a table of numbers: {error}") from error


def posix(path: str) -> str:
    return path.replace("\\", "/")


def some_of(names: Sequence[str], most: int = 20) -> str:
    """The names in quotes, for a message; past `most`, only how many more there are."""
    shown = ", ".join(f"'{name}'" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def readable(key: str) -> str:
    return " ".join(re.sub(r"_|(?<=\w)\+(?=\w)", " ", key).split()) or key


def class_name(key: str) -> str:
    """A name for people from a folder's: "017.Cardinal" gives "Cardinal"."""
    return readable(re.sub(r"^\d+\.(?=[^\W\d])", "", key))


def folded(name: str) -> str:
    """A name without the differences that people do not mean: case, spacing, a full stop."""
    return readable(unicodedata.normalize("NFKC", name)).casefold().removesuffix(".")
