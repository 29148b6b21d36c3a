"""AwA2, CIFAR-100, ImageNet and Places365, as officially distributed."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.data.folders import distinct_names, labelled_dataset, read_class_folders
from otfcbm.data.records import Concepts, Dataset, Record, Split
from otfcbm.data.text import read_columns, read_numbers, readable


def read_awa2(folder: Path) -> Dataset:
    """Its official splits are between classes, for zero-shot work, so images are split here."""
    dataset = read_class_folders(folder / "JPEGImages")
    listed = [row[1] for row in read_columns(folder / "classes.txt")]
    keys = [row[1] for row in read_columns(folder / "predicates.txt")]
    table = read_numbers(folder / "predicate-matrix-binary.txt").astype(np.float32)
    if table.shape != (len(listed), len(keys)) or not set(dataset.class_keys) <= set(listed):
        raise InputError(f"The tables in '{folder}' do not match each other or JPEGImages.")
    return replace(
        dataset,
        name=folder.resolve().name,
        concepts=Concepts.plain(keys, [readable(key) for key in keys]),
        class_concepts=table[[listed.index(key) for key in dataset.class_keys]],
        credit="Animals with Attributes 2 (Xian et al.), with attributes from Osherson et al. "
        "1991 and Kemp et al. 2006.",
    )


def read_cifar100(folder: Path) -> Dataset:
    """The Python version is a pickle; torchvision opens it only if its checksum is the official."""
    from torchvision.datasets import CIFAR100

    root = folder.resolve().parent if folder.resolve().name == CIFAR100.base_folder else folder
    splits: tuple[Split, ...] = ("train", "test")
    try:
        parts = {split: CIFAR100(root, train=split == "train") for split in splits}
    except RuntimeError as error:
        raise InputError(
            f"'{folder}' is not the official CIFAR-100: its checksums differ. Download it again."
        ) from error
    return labelled_dataset(
        "CIFAR-100",
        (
            (part.classes[label], Record(0, pixels, split=split))
            for split, part in parts.items()
            for pixels, label in zip(part.data, part.targets, strict=True)
        ),
    )


def read_imagenet(folder: Path) -> Dataset:
    """The three ILSVRC2012 archives, which torchvision unpacks beside them on first use."""
    from torchvision.datasets import ImageNet

    try:
        training = ImageNet(folder, "train")
        ImageNet(folder, "val")
    except RuntimeError as error:
        raise InputError(f"Cannot read ImageNet in '{folder}': {error}") from error
    dataset = read_class_folders(folder)
    name_of = dict(zip(training.wnids, (names[0] for names in training.classes), strict=True))
    names = distinct_names(dataset.class_keys, [name_of[key] for key in dataset.class_keys])
    return replace(dataset, classes=names)


def read_places365(folder: Path) -> Dataset:
    """Places365-Standard, large or small, with its file lists. The validation set is the test."""
    from torchvision.datasets import Places365

    small = (folder / "data_256_standard").is_dir()
    official: dict[Split, str] = {"train": "train-standard", "test": "val"}
    try:
        parts = {split: Places365(folder, name, small) for split, name in official.items()}
    except (RuntimeError, OSError) as error:
        raise InputError(f"Cannot read Places365 in '{folder}': {error}") from error
    dataset = labelled_dataset(
        "Places365",
        (
            (part.classes[label], Record(0, Path(path), split=split))
            for split, part in parts.items()
            for path, label in part.imgs
        ),
    )
    # "/a/apartment_building/outdoor" is "apartment building, outdoor".
    names = tuple(readable(key[3:]).replace("/", ", ") for key in dataset.class_keys)
    return replace(dataset, classes=names)
