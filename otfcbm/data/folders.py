"""Images in class folders: a user's own, ImageNet's, or any other of that shape."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.data.images import SUFFIXES
from otfcbm.data.records import Dataset, Record, Split, hold_out
from otfcbm.data.text import class_name

TEST_SHARE = 0.2
TRAIN_FOLDERS = ("train", "training")
TEST_FOLDERS = ("test", "testing", "val", "valid", "validation")


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def image_files(folder: Path) -> list[Path]:
    """The images anywhere under a folder, in a fixed order and without hidden files."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_hidden(name)]
        found += [Path(parent, name) for name in names if not is_hidden(name)]
    return sorted(path for path in found if path.suffix.lower() in SUFFIXES)


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_hidden(path.name))


def read_class_folders(folder: Path) -> Dataset:
    """FOLDER/CLASS/image, or the same under train/ and test/ (or val/)."""
    by_name = {path.name.lower(): path for path in subfolders(folder)}
    training = next((by_name[name] for name in TRAIN_FOLDERS if name in by_name), None)
    testing = next(
        (by_name[name] for name in TEST_FOLDERS if name in by_name and subfolders(by_name[name])),
        None,
    )
    if training is None or not subfolders(training):  # "train" may be a class of vehicles.
        training, testing = folder, None
    roots: dict[Split, Path | None] = {"train": training, "test": testing}
    keyed = [
        (path.name, Record(0, image, split=split))
        for split, root in roots.items()
        for path in (subfolders(root) if root else [])
        for image in image_files(path)
    ]
    if not keyed:
        raise InputError(f"'{folder}' has no images in class folders. Use one folder a class.")
    return labelled_dataset(folder.resolve().name, keyed)


def labelled_dataset(name: str, keyed: Iterable[tuple[str, Record]]) -> Dataset:
    """Numbers the classes of (class key, record) pairs, and splits them if nothing is for test."""
    pairs = list(keyed)
    keys = tuple(sorted({key for key, _ in pairs}))
    label_of = {key: label for label, key in enumerate(keys)}
    records = [replace(record, label=label_of[key]) for key, record in pairs]
    if all(record.split == "train" for record in records):
        for index in hold_out(records, TEST_SHARE, seed=0)[1]:
            records[index] = replace(records[index], split="test")
    return Dataset(name, records, keys, distinct_names(keys, [class_name(key) for key in keys]))


def distinct_names(keys: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    """The names, with the key added where two would look the same."""
    return tuple(
        name if names.count(name) == 1 else f"{name} ({key})"
        for key, name in zip(keys, names, strict=True)
    )
