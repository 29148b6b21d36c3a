"""AwA2, CIFAR-100, ImageNet and Places365, as officially distributed."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.data.classes import Entry, distinct_names, labelled_dataset
from otfcbm.data.concept_limits import check_concepts
from otfcbm.data.folders import image_files, read_class_folders, subfolders
from otfcbm.data.records import Concepts, Dataset, Record, Split
from otfcbm.data.text import read_columns, read_numbers, readable, some_of

# The archives unpack to data_256 or data_large, and torchvision renames those.
PLACES_FILES: dict[Split, tuple[str, tuple[str, ...]]] = {
    "train": (
        "places365_train_standard.txt",
        ("data_256", "data_256_standard", "data_large", "data_large_standard"),
    ),
    "test": ("places365_val.txt", ("val_256", "val_large")),
}


def read_awa2(folder: Path) -> Dataset:
    """Its official splits are between classes, for zero-shot work, so images are split here."""
    dataset = read_class_folders(folder / "JPEGImages")
    listed = [row[1] for row in read_columns(folder / "classes.txt")]
    keys = [row[1] for row in read_columns(folder / "predicates.txt")]
    check_concepts(keys, "'predicates.txt'")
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
            Entry(part.classes[label], Record(0, pixels, split=split))
            for split, part in parts.items()
            for pixels, label in zip(part.data, part.targets, strict=True)
        ),
    )


def read_imagenet(folder: Path) -> Dataset:
    """ILSVRC2012, with val/ flat as its archive has it, or sorted into class folders.

    torchvision unpacks whichever archives are still packed, beside them.
    """
    from torchvision.datasets import imagenet

    try:
        if not (folder / imagenet.META_FILE).is_file():
            imagenet.parse_devkit_archive(folder)
        if not (folder / "train").is_dir():
            imagenet.parse_train_archive(folder)
        if not (folder / "val").is_dir():
            imagenet.parse_val_archive(folder)
        synonyms, validation_keys = imagenet.load_meta_file(folder)
    except (RuntimeError, OSError) as error:
        raise InputError(f"Cannot read ImageNet in '{folder}': {error}") from error
    entries = [
        Entry(path.name, Record(0, image))
        for path in subfolders(folder / "train")
        for image in image_files(path)
    ]
    if not entries:
        raise InputError(
            f"'{folder / 'train'}' has no class folders. Unpack each class's archive into a "
            f"folder of the same name."
        )
    for image in image_files(folder / "val"):
        key = image.parent.name if image.parent.name != "val" else _flat_key(image, validation_keys)
        entries.append(Entry(key, Record(0, image, split="test")))
    dataset = labelled_dataset(folder.resolve().name, entries)
    if strangers := [key for key in dataset.class_keys if key not in synonyms]:
        raise InputError(f"ImageNet has no class {some_of(strangers)}. Move it out of '{folder}'.")
    names = [synonyms[key][0] for key in dataset.class_keys]
    return replace(dataset, classes=distinct_names(dataset.class_keys, names))


def _flat_key(image: Path, keys: list[str]) -> str:
    """By the number in the file's name, so that a missing file shifts no other's class."""
    number = re.search(r"\d+$", image.stem)
    if number is None or not 1 <= int(number[0]) <= len(keys):
        raise InputError(f"'{image}' is not one of ImageNet's validation images. Move it away.")
    return keys[int(number[0]) - 1]


def read_places365(folder: Path) -> Dataset:
    """Places365-Standard, large or small, with its file lists. The validation set is the test."""
    entries = []
    try:
        key_of = {number: key for key, number in read_columns(folder / "categories_places365.txt")}
        for split, (listing, names) in PLACES_FILES.items():
            root = next((folder / name for name in names if (folder / name).is_dir()), None)
            if root is None:
                raise InputError(f"'{folder}' has none of {some_of(names)}. Unpack its images.")
            entries += [
                Entry(key_of[number], Record(0, root / name.lstrip("/"), split=split))
                for name, number in read_columns(folder / listing)
            ]
    except InputError:
        raise
    except (KeyError, ValueError) as error:
        raise InputError(f"The lists in '{folder}' are not Places365's ({error}).") from error
    dataset = labelled_dataset("Places365", entries)
    # "/a/apartment_building/outdoor" is "apartment building, outdoor".
    classes = tuple(readable(key[3:]).replace("/", ", ") for key in dataset.class_keys)
    return replace(dataset, classes=classes)
