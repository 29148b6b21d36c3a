"""Naming a visitor's model, and packing it to download."""

import re
import shutil
import tempfile
from collections.abc import Collection
from dataclasses import replace
from itertools import count
from pathlib import Path

from otfcbm.model.model import Model
from otfcbm.model.storage import save_model


def renamed(model: Model, name: str) -> Model:
    return replace(model, config=model.config.model_copy(update={"name": name}))


def unused_name(name: str, taken: Collection[str]) -> str:
    names = (name if number == 1 else f"{name} {number}" for number in count(1))
    return next(one for one in names if one not in taken)


def zipped(model: Model) -> tuple[str, bytes]:
    """A file name and a zip, which `--model` and `otfcbm.load` open as it is."""
    stem = re.sub(r"[^\w-]+", "-", model.name).strip("-")[:60] or "model"
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, Path(folder, stem))
        archive = shutil.make_archive(str(Path(folder, stem)), "zip", folder, stem)
        return f"{stem}.zip", Path(archive).read_bytes()
