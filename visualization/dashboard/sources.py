"""What a visitor is looking at: an upload, an example, or a record of the data set."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.base.paths import asset
from otfcbm.data.folders import image_files
from otfcbm.data.images import read_image
from visualization.figures.overlays import data_uri, scaled

MAX_EXAMPLES = 24
THUMBNAIL_SIDE = 96


@dataclass(frozen=True, eq=False)
class Source:
    photo: np.ndarray | None
    caption: str


@dataclass(frozen=True, eq=False)
class Upload(Source):
    """A photo that the server could not open again by itself."""


@dataclass(frozen=True, eq=False)
class Example(Source):
    title: str
    thumbnail: str
    model: str  # the bundled model that it suits, or "" for any


def bundled_examples() -> list[Example]:
    listed = tomllib.loads(asset("examples", "examples.toml").read_text(encoding="utf-8"))
    return [
        _example(asset("examples", name), entry["title"], entry["caption"], entry["model"])
        for name, entry in listed.items()
    ]


def folder_examples(folder: Path) -> list[Example]:
    """Up to 24 photos, spread over the folder. Files that are not images are passed over."""
    paths, examples = image_files(folder), []
    for path in paths[:: max(1, len(paths) // MAX_EXAMPLES)][:MAX_EXAMPLES]:
        try:
            examples.append(_example(path, path.name, str(path.relative_to(folder)), ""))
        except InputError as error:
            print(f"Skipped an example: {error}")
    if not examples:
        raise InputError(f"There are no readable images in '{folder}'.")
    return examples


def _example(path: Path, title: str, caption: str, model: str) -> Example:
    photo = read_image(path)
    return Example(photo, caption, title, data_uri(scaled(photo, THUMBNAIL_SIDE)), model)
