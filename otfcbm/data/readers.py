"""Recognising a data set by its layout."""

import os
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.data import benchmarks
from otfcbm.data.concept_files import with_concept_file
from otfcbm.data.cub import is_cub, read_cub
from otfcbm.data.folders import read_class_folders
from otfcbm.data.listing import read_listing
from otfcbm.data.locations import with_locations
from otfcbm.data.paco import read_paco
from otfcbm.data.records import Dataset

MARKERS = {
    "predicate-matrix-binary.txt": benchmarks.read_awa2,
    "cifar-100-python": benchmarks.read_cifar100,
    "ILSVRC2012_devkit_t12.tar.gz": benchmarks.read_imagenet,
    "meta.bin": benchmarks.read_imagenet,
    "categories_places365.txt": benchmarks.read_places365,
}


def read_dataset(
    source: str | os.PathLike[str], concepts: Path | None = None, locations: Path | None = None
) -> Dataset:
    """A folder in any known layout, a CSV listing, or a PACO annotation file."""
    dataset = _read_layout(Path(source))
    if concepts is not None:
        dataset = with_concept_file(dataset, concepts)
    if locations is not None:
        if dataset.concepts is None:
            raise InputError("Locations need the concepts that they locate. Add --concepts.")
        dataset = with_locations(dataset, locations)
    return dataset


def _read_layout(path: Path) -> Dataset:
    if path.is_file():
        return read_paco(path) if path.suffix.lower() == ".json" else read_listing(path)
    if not path.is_dir():
        raise InputError(f"There is no folder or file '{path}'. Check the path.")
    if is_cub(path):
        return read_cub(path)
    if (path / "Animals_with_Attributes2").is_dir():
        path /= "Animals_with_Attributes2"
    for marker, reader in MARKERS.items():
        if (path / marker).exists() or path.resolve().name == marker:
            return reader(path)
    return read_class_folders(path)
