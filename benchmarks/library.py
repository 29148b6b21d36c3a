"""Python and the command line."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import otfcbm
from benchmarks.baseline import plain_explain, plain_sam
from benchmarks.timing import Result, medians, milliseconds
from otfcbm.encoders.dino import shared_dino
from otfcbm.encoders.finder import FINDER
from otfcbm.encoders.sam import Sam2, shared_sam

BOX = (0.2, 0.1, 0.8, 0.9)
FOLDER_SIZE = 20


def time_python(photos: dict[str, Path]) -> Iterator[Result]:
    model, sam = otfcbm.load("birds"), shared_sam(None)
    assert isinstance(sam, Sam2)
    encoders = (shared_dino(name).layers for name in (FINDER, model.verified("image_encoder")))
    for frozen in (sam.encoder, *encoders):
        frozen.settle()
    plain, sam_baseline = plain_explain(model), milliseconds(plain_sam())
    for name, path in photos.items():
        baseline, boxed, whole = medians(
            partial(plain, path),
            partial(model.explain, path, box=BOX),
            partial(model.explain, path),
        )
        yield Result("Python", f"explain, box given, {name}", boxed, baseline=baseline)
        yield Result("Python", f"explain, finding the subject, {name}", whole, baseline=baseline)
        (mask,) = medians(partial(model.segment, path), repeats=3)
        yield Result("Python", f"first mask, {name}", mask, baseline=sam_baseline)
    e = model.explain(photos["small photo"])
    tasks = {
        "edit": lambda: e.edit({0: 1.0}).probabilities,
        "counterfactual for the runner-up": lambda: e.counterfactual(e.ranking[1]),
        "solve the plan": e.solve_plan,
    }
    for task, value in zip(tasks, medians(*tasks.values()), strict=True):
        yield Result("Python", task, value)


def time_commands(photos: dict[str, Path]) -> Iterator[Result]:
    def run(*words: str | Path) -> None:
        command = [sys.executable, "-m", "otfcbm.cli.main", *words]
        subprocess.run(command, check=True, capture_output=True)

    yield Result("Command", "--help", medians(partial(run, "--help"), repeats=3)[0])
    photo = photos["small photo"]
    folder = photo.with_name("folder")
    folder.mkdir()
    for index in range(FOLDER_SIZE + 1):
        shutil.copy(photo, folder / f"{index}.jpg")
    one, many = (milliseconds(partial(run, "predict", "birds", path)) for path in (photo, folder))
    yield Result("Command", "predict, one photo, with start-up", one)
    yield Result("Command", "predict, each further photo", (many - one) / FOLDER_SIZE)
