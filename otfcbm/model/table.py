"""The inputs that a table of explanations has a row for."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from otfcbm.base.errors import InputError
from otfcbm.data.folders import image_files, subfolders
from otfcbm.data.images import SUFFIXES
from otfcbm.data.readers import read_dataset
from otfcbm.data.records import Dataset

Listed = tuple[dict[str, Any], dict[str, Any]]  # what the row says of an input; how to explain it


def listed(source: Any) -> Iterable[Listed]:
    """The inputs in a list of images, a folder of them, or anything that training reads."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        loose = path.is_dir() and not subfolders(path) and image_files(path)
        source = loose or ([path] if _is_image(path) else read_dataset(path))
    if isinstance(source, Dataset):
        return [
            (
                {
                    "image": _name(record.image, row),
                    "label": source.classes[record.label],
                    "split": record.split,
                }
                | ({"text": record.text} if record.text is not None else {}),
                {"image": record.image, "text": record.text, "box": record.box},
            )
            for row, record in enumerate(source.records)
        ]
    if not isinstance(source, Sequence) or isinstance(source, bytes):
        raise InputError("Give a list of images, a folder, or a data set's path.")
    return [({"image": _name(image, row)}, {"image": image}) for row, image in enumerate(source)]


def _is_image(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in SUFFIXES


def _name(image: Any, row: int) -> str:
    return os.fspath(image) if isinstance(image, str | os.PathLike) else f"#{row}"
