"""Encoded records, kept on disk and read a batch at a time."""

import hashlib
import math
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from otfcbm.base.paths import cache_folder
from otfcbm.method.network import Inputs


@dataclass(frozen=True)
class Rows:
    """B rows of a table. A model without regions has only `summary`."""

    summary: Tensor  # [B, G]
    regions: Tensor | None = None  # [B, K, R]
    background: Tensor | None = None  # [B, K]
    holds: Tensor | None = None  # [B, K, P] in 0..1, how surely each region holds each part
    covered: Tensor | None = None  # [B, P], the parts that were painted out

    @property
    def inputs(self) -> Inputs:
        background = None if self.background is None else self.background > 0
        return Inputs(self.summary, self.regions, background)


class Table:
    """One or more rows for each record: the plain view first, then any augmented ones.

    Rows are read from a nameless file on demand, so memory does not grow with the data.
    """

    def __init__(self, record_count: int) -> None:
        self.rows_of: list[list[int]] = [[] for _ in range(record_count)]
        self.digest = hashlib.sha256()
        self._file = tempfile.TemporaryFile(dir=cache_folder("tables"))  # noqa: SIM115
        self._lock = threading.Lock()
        self._shapes: dict[str, torch.Size] = {}
        self._length = 0

    def __del__(self) -> None:
        self._file.close()

    def append(self, records: Sequence[int], rows: Rows) -> None:
        columns = {name: value for name, value in vars(rows).items() if value is not None}
        self._shapes = {name: value.shape[1:] for name, value in columns.items()}
        content = torch.cat([value.flatten(1).half() for value in columns.values()], 1).numpy()
        with self._lock:
            self._file.seek(0, 2)
            self._file.write(content.tobytes())
        self.digest.update(content.tobytes())
        for record in records:
            self.rows_of[record].append(self._length)
            self._length += 1

    def read(self, records: Sequence[int], random: np.random.Generator | None = None) -> Rows:
        """The records' plain views or, given a generator, any one view of each."""
        widths = [math.prod(shape) for shape in self._shapes.values()]
        content = np.empty((len(records), sum(widths)), np.float16)
        with self._lock:
            for target, record in zip(content, records, strict=True):
                rows = self.rows_of[record]
                self._file.seek(rows[random.integers(len(rows)) if random else 0] * target.nbytes)
                self._file.readinto(target.data)
        columns = torch.from_numpy(content).float().split(widths, dim=1)
        named = zip(self._shapes.items(), columns, strict=True)
        return Rows(**{name: column.unflatten(1, shape) for (name, shape), column in named})
