"""Timers, and the photos to time."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from otfcbm.paths import asset


@dataclass(frozen=True)
class Result:
    interface: str
    task: str
    value: float
    unit: str = "ms"
    baseline: float | None = None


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
