"""Training on a folder and a list of words, with and without cached features."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.library import run_command
from benchmarks.timing import Result
from otfcbm.data.concept_files import general_concepts

CLASSES, PHOTOS, CONCEPTS = 10, 30, 40


def time_training(photos: dict[str, Path]) -> Iterator[Result]:
    root = photos["small photo"].with_name("training")
    with Image.open(photos["small photo"]) as image:
        for label in range(CLASSES):
            folder = root / "photos" / f"turn {label}"
            folder.mkdir(parents=True)
            for index in range(PHOTOS):  # All differ, or the cache would spare the encoders.
                image.rotate(360 * label / CLASSES + index / 3).save(folder / f"{index}.jpg")
    words = root / "concepts.txt"
    words.write_text("\n".join(general_concepts()[:CONCEPTS]), encoding="utf-8")
    for start in ("photos", "the cache"):
        options = ("--concepts", words, "--out", root / f"from {start}")
        took, peak = run_command("train", root / "photos", *options, cache=root / "cache")
        task = f"train {CLASSES} classes of {PHOTOS}, from {start}"
        yield Result("Command", task, took / 1000, "s", peak=peak)
