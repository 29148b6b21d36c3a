"""Recognising a data set by its layout."""

import os
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.data import benchmarks
from otfcbm.data.concept_files import with_concept_file
from otfcbm.data.cub import is_cub, read_cub
from otfcbm.data.images import SUFFIXES
from otfcbm.data.listing import read_listing
from otfcbm.data.locations import with_locations
from otfcbm.data.paco import read_paco
from otfcbm.data.records import Dataset
from otfcbm.data.table_folders import read_tables_or_folders

AnyPath = str | os.PathLike[str]
MARKERS = {
    "predicate-matrix-binary.txt": benchmarks.read_awa2,
    "cifar-100-python": benchmarks.read_cifar100,
    "ILSVRC2012_devkit_t12.tar.gz": benchmarks.read_imagenet,
    "meta.bin": benchmarks.read_imagenet,
    "categories_places365.txt": benchmarks.read_places365,
}


def read_dataset(
    source: AnyPath, concepts: AnyPath | None = None, locations: AnyPath | None = None
) -> Dataset:
    """A folder in any known layout, a CSV listing, or a PACO annotation file.

    Args:
        source: Its path.
        concepts: A file of words or labels.
        locations: A CSV of part keypoints, boxes or masks.

    Example:
        read_dataset("photos/", "concepts.txt").classes
    """
    path = _checked_path(source, "The data")
    concept_file = None if concepts is None else _checked_path(concepts, "The concepts")
    location_file = None if locations is None else _checked_path(locations, "The locations")
    try:
        dataset = (
            _read_file(path, concept_file) if path.is_file() else _read_folder(path, concept_file)
        )
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}. Check the path.") from error
    if concept_file is not None:
        dataset = with_concept_file(dataset, concept_file)
    if location_file is not None:
        if dataset.concepts is None:
            raise InputError("Locations need the concepts that they locate. Add --concepts.")
        dataset = with_locations(dataset, location_file)
    return dataset


def _checked_path(path: AnyPath, what: str) -> Path:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str):
        raise InputError(f"{what} must be given as a path, not as {type(path).__name__}.")
    if not text or "\0" in text:
        raise InputError(f"{what} must be given as a path, and {text!r} is none.")
    return Path(text)


def _read_file(path: Path, concept_file: Path | None) -> Dataset:
    suffix = path.suffix.lower()
    if suffix in (".zip", ".tar", ".gz", ".tgz"):
        raise InputError(f"'{path.name}' is an archive. Unpack it, and give the folder.")
    if suffix in SUFFIXES:
        raise InputError(f"'{path.name}' is one image. Give a folder with a subfolder a class.")
    if suffix == ".json":
        return read_paco(path)
    return read_listing(path, with_concepts=concept_file is None)


def _read_folder(path: Path, concept_file: Path | None) -> Dataset:
    if not path.is_dir():
        raise InputError(f"There is no folder or file '{path}'. Check the path.")
    if is_cub(path):
        return read_cub(path)
    if (path / "Animals_with_Attributes2").is_dir():
        path /= "Animals_with_Attributes2"
    for marker, reader in MARKERS.items():
        if (path / marker).exists() or path.resolve().name == marker:
            return reader(path)
    return read_tables_or_folders(path, concept_file)
