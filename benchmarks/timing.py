"""Timers, and the photos to time."""

import contextlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import psutil
from PIL import Image

from otfcbm.base.paths import asset


@dataclass(frozen=True)
class Result:
    interface: str
    task: str
    value: float
    unit: str = "ms"
    baseline: float | None = None
    peak: float | None = None  # the process's resident memory, in GB


class PeakMemory:
    """The most resident memory that a process holds during a `with` block, sampled every 20 ms."""

    def __init__(self, pid: int) -> None:
        self.gigabytes = 0.0
        self._process, self._done = psutil.Process(pid), threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()

    def _watch(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            while not self._done.is_set():
                self.gigabytes = max(self.gigabytes, self._process.memory_info().rss / 1e9)
                self._done.wait(0.02)


def milliseconds(task: Callable[[], object]) -> float:
    start = time.perf_counter()
    task()
    return 1000 * (time.perf_counter() - start)


def medians(*tasks: Callable[[], object], repeats: int = 7) -> list[float]:
    """The tasks take turns, so that a busy spell slows them all. The first round is dropped."""
    rounds = [[milliseconds(task) for task in tasks] for _ in range(repeats + 1)]
    return np.median(rounds[1:], axis=0).tolist()


def write_photos(folder: Path) -> dict[str, Path]:
    """A small photo that the bird fills, and a 12-megapixel one in which it is far away."""
    photos = {"small photo": folder / "small.jpg", "12 MP photo": folder / "large.jpg"}
    with Image.open(asset("examples", "nuthatch.jpg")) as image:
        image.crop((640, 330, 1140, 760)).save(photos["small photo"], quality=90)
        large = image.resize((4000, 3000), box=(240, 0, 1680, 1080))
        large.save(photos["12 MP photo"], quality=92)
    return photos
