"""Python and the command line."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import otfcbm
from benchmarks.baseline import plain_explain, plain_sam
from benchmarks.timing import PeakMemory, Result, medians, milliseconds
from otfcbm.encoders import precision
from otfcbm.encoders.finder import FINDER
from otfcbm.encoders.loading import image_encoder
from otfcbm.encoders.sam import Sam2, shared_sam

BOX = (0.2, 0.1, 0.8, 0.9)
FOLDER_SIZE = 20


def time_python(photos: dict[str, Path]) -> Iterator[Result]:
    model, sam = otfcbm.load("birds"), shared_sam(None)
    assert isinstance(sam, Sam2)
    sam.encoder.settle()
    for encoder in (image_encoder(FINDER), model.encode_pixels):
        encoder.settle()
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


def time_float32(photos: dict[str, Path]) -> Iterator[Result]:
    """What a processor without bfloat16 runs. In a new process, since encoders are shared."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield from pool.submit(_without_bfloat16, photos).result()


def _without_bfloat16(photos: dict[str, Path]) -> list[Result]:
    with patch.object(precision, "has_bfloat16", return_value=False):
        rows = list(time_python(photos))
    return [replace(row, interface="Python, no bfloat16") for row in rows if row.baseline]


def time_commands(photos: dict[str, Path]) -> Iterator[Result]:
    yield Result("Command", "--help", medians(partial(run_command, "--help"), repeats=3)[0])
    photo = photos["small photo"]
    folder = photo.with_name("folder")
    folder.mkdir()
    for index in range(FOLDER_SIZE + 1):
        shutil.copy(photo, folder / f"{index}.jpg")
    (one, one_peak), (many, many_peak), (large, large_peak) = (
        run_command("predict", "birds", path) for path in (photo, folder, photos["12 MP photo"])
    )
    yield Result("Command", "predict, small photo, with start-up", one, peak=one_peak)
    yield Result("Command", "predict, 12 MP photo, with start-up", large, peak=large_peak)
    each = (many - one) / FOLDER_SIZE
    yield Result("Command", f"predict, each of {FOLDER_SIZE} further photos", each, peak=many_peak)


def run_command(*words: str | Path, cache: Path | None = None) -> tuple[float, float]:
    """The milliseconds that an otfcbm command takes, and its peak memory in GB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "otfcbm.cli.main", *words]
    variables = os.environ | ({"OTFCBM_CACHE": str(cache)} if cache else {})
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=variables)
    with PeakMemory(process.pid) as memory:
        status = process.wait()
    if status:
        raise subprocess.CalledProcessError(status, command)
    return 1000 * (time.perf_counter() - start), memory.gigabytes
