"""The process behind the Train view: trains DATA into OUT, and prints its progress as lines."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from otfcbm.errors import InputError

T = TypeVar("T")
PROGRESS, FAILURE = "progress: ", "failure: "


def _track(steps: Sequence[T], description: str, /) -> Iterator[T]:
    for done, step in enumerate(steps):
        print(f"{PROGRESS}{description}: {done / len(steps):.0%}", flush=True)
        yield step


def main(data: str, concepts: str, out: str) -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # The page comes first.
    from otfcbm.data.concept_files import with_concept_file
    from otfcbm.data.folders import read_class_folders
    from otfcbm.training.pipeline import train

    try:
        dataset = read_class_folders(Path(data))
        if Path(concepts).stat().st_size:
            dataset = with_concept_file(dataset, Path(concepts))
        train(dataset, Path(out), track=_track)
    except InputError as error:
        print(FAILURE + " ".join(str(error).split()), flush=True)
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
