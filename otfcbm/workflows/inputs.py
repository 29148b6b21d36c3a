"""The arguments that workflows share, checked and read."""

import os
from pathlib import Path
from typing import Any

from otfcbm.base.errors import InputError
from otfcbm.data.concept_files import with_concept_file, with_concept_list
from otfcbm.data.locations import with_locations
from otfcbm.data.readers import read_dataset
from otfcbm.data.records import Dataset

Data = str | os.PathLike[str] | Dataset


def path_from(value: Any, name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"`{name}` must be a path, not {type(value).__name__}.")
    return Path(value)


def dataset_from(data: Data, concepts: Any = None, locations: Any = None) -> Dataset:
    """`concepts` is a list of words or a file, and `locations` a file."""
    listed = isinstance(concepts, list | tuple)
    if not isinstance(data, Dataset) and not listed:
        return read_dataset(data, concepts, locations)
    dataset = data if isinstance(data, Dataset) else read_dataset(data)
    if listed:
        if not all(isinstance(word, str) for word in concepts):
            raise InputError("A list of concepts must hold strings.")
        dataset = with_concept_list(dataset.without_concepts(), "\n".join(concepts), "The list")
    elif concepts is not None:
        dataset = with_concept_file(dataset, path_from(concepts, "concepts"))
    if locations is None:
        return dataset
    if dataset.concepts is None:
        raise InputError("Locations need the concepts that they locate. Give those too.")
    return with_locations(dataset, path_from(locations, "locations"))
