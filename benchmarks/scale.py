"""Training and explaining at ImageNet's size, on made-up features."""

import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

import otfcbm
from benchmarks.page import time_page
from benchmarks.timing import PeakMemory, Result, medians
from otfcbm.base.progress import chunks
from otfcbm.base.settings import Settings
from otfcbm.data.records import Concepts, Dataset, Record
from otfcbm.features.examples import Examples
from otfcbm.features.table import Table
from otfcbm.method.regions import EXTRA_FEATURES
from otfcbm.model.model import Model
from otfcbm.training.calibration import calibrate
from otfcbm.training.trainer import fit

# Classes, concepts, and images of each class.
SIZES = ((127, 186, 30), (127, 186, 300), (1270, 186, 3), (127, 1860, 30), (1000, 4751, 3))
LIVE_TASKS = ("upload to drawn, small photo", "pick a concept", "drag a slider, 95th percentile")
WIDTH = 768
STEPS = 12


def time_scale(photos: dict[str, Path]) -> Iterator[Result]:
    for size in SIZES:  # Each in a new process, so that its peak memory is its own.
        with (
            ProcessPoolExecutor(1, get_context("spawn")) as pool,
            tempfile.TemporaryDirectory() as folder,
        ):
            with PeakMemory(pool.submit(os.getpid).result()) as memory:
                rows = pool.submit(_measure, photos["small photo"], folder, *size).result()
            yield from (replace(row, peak=memory.gigabytes) for row in rows)
            if size == SIZES[-1]:
                rows = [row for row in time_page(photos, folder) if row.task in LIVE_TASKS]
                yield from (replace(row, task=f"{row.task}, the largest model") for row in rows)


def _measure(photo: Path, folder: str, classes: int, m: int, each: int) -> list[Result]:
    settings = Settings().changed({"epochs": 1, "cost_epochs": 0, "min_steps": 1})
    examples = _made_up(classes, m, each, settings.regions)
    random = np.random.default_rng(0)
    some = examples.only(random.permutation(len(examples))[: STEPS * settings.batch_size].tolist())
    start = time.perf_counter()
    network = fit(some, torch.randn(m, WIDTH), settings).network
    step = 1000 * (time.perf_counter() - start) / STEPS

    names, keys = examples.dataset.classes, tuple(f"concept {j}" for j in range(m))
    changes = {"classes": names, "class_keys": names, "concepts": keys, "concept_keys": keys}
    changes["concept_groups"] = ("",) * m
    config = otfcbm.load("birds").config.model_copy(
        update=changes | {"architecture": settings.architecture, "wiring": network.wiring}
    )
    statistics = calibrate(network, some, some.only(range(64)))
    otfcbm.save(Model(config, network, statistics), folder)
    model = otfcbm.load(folder)
    (explain,) = medians(lambda: model.explain(photo).probabilities)
    size = f"{classes:,} classes, {m:,} concepts, {len(examples):,} images"
    return [
        Result("Scale", f"training step, {size}", step),
        Result("Scale", f"explain, {size}", explain),
    ]


def _made_up(classes: int, m: int, each: int, k: int) -> Examples:
    records = [Record(label) for label in range(classes) for _ in range(each)]
    names, keys = tuple(f"class {c}" for c in range(classes)), [f"concept {j}" for j in range(m)]
    shares = (torch.rand(classes, m) < 0.1).float().numpy()
    table = Table(len(records))
    for indices in chunks(range(len(records)), 64):
        n = len(indices)
        regions, holds = torch.randn(n, k, WIDTH + EXTRA_FEATURES), torch.rand(n, k, m)
        rows = {"summary": torch.randn(n, WIDTH), "regions": regions, "holds": holds}
        rows |= {"background": torch.rand(n, k) < 0.4, "covered": torch.zeros(n, m)}
        table.append(indices, rows)
    dataset = Dataset("made-up", records, names, names, Concepts.plain(keys, keys), shares)
    return Examples(dataset, table, range(len(records)))
