"""Encoded records, kept on disk and read a batch at a time."""

import hashlib
import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import IO

import numpy as np
import torch
from torch import Tensor

from otfcbm.base.errors import InputError
from otfcbm.base.paths import cache_folder

Columns = dict[str, Tensor]


class Table:
    """One or more rows for each record: its plain crop first, then any augmented ones.

    Each column is a nameless file that is read on demand, so memory does not grow with the data.
    """

    def __init__(self, record_count: int) -> None:
        self.rows_of: list[list[int]] = [[] for _ in range(record_count)]
        self.digest = hashlib.sha256()
        self._files: dict[str, IO[bytes]] = {}
        self._shapes: dict[str, torch.Size] = {}
        self._lock = threading.Lock()
        self._length = 0

    def __del__(self) -> None:
        for file in self._files.values():
            file.close()

    def append(self, records: Sequence[int], columns: Mapping[str, Tensor]) -> None:
        try:
            with self._lock:
                for name, values in columns.items():
                    self._write(name, values)
        except OSError as error:
            raise InputError(
                f"Cannot write to the cache: {error.strerror}. Free some space, or set "
                f"OTFCBM_CACHE to another folder."
            ) from error
        for record in records:
            self.rows_of[record].append(self._length)
            self._length += 1

    def rows(self, records: Iterable[int], random: np.random.Generator | None = None) -> list[int]:
        """The records' plain rows or, given a generator, any one row of each."""
        choices = (self.rows_of[record] for record in records)
        return [rows[random.integers(len(rows)) if random else 0] for rows in choices]

    def read(self, rows: Sequence[int], names: Iterable[str] | None = None) -> Columns:
        columns = {}
        for name in names or self._files:
            content = np.empty((len(rows), self._shapes[name].numel()), np.float16)
            with self._lock:
                for target, row in zip(content, rows, strict=True):
                    self._files[name].seek(row * target.nbytes)
                    self._files[name].readinto(target.data)  # type: ignore[attr-defined]
            columns[name] = torch.from_numpy(content).float().reshape(-1, *self._shapes[name])
        return columns

    def _write(self, name: str, values: Tensor) -> None:
        if name not in self._files:
            self._files[name] = tempfile.TemporaryFile(dir=cache_folder("tables"))  # noqa: SIM115
            self._shapes[name] = values.shape[1:]
        content = values.half().numpy().tobytes()
        self._files[name].seek(0, 2)
        self._files[name].write(content)
        self._files[name].flush()
        self.digest.update(content)
