"""The process behind the Train view: trains DATA into OUT, and prints its progress as lines."""

import os
import sys
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.base.progress import reporting

UNDERSTOOD, PROGRESS, FAILURE = "understood: ", "progress: ", "failure: "


def main(data: str, concepts: str, out: str) -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # The page comes first.
    from otfcbm.data.concept_files import with_concept_file
    from otfcbm.data.description import describe
    from otfcbm.data.folders import read_class_folders

    try:
        dataset = read_class_folders(Path(data))
        if Path(concepts).stat().st_size:
            dataset = with_concept_file(dataset, Path(concepts))
        for line in describe(dataset).splitlines():
            print(UNDERSTOOD + line)
        print(PROGRESS + "Loading the encoders", flush=True)
        from otfcbm.workflows.train import train

        train(dataset, Path(out), track=reporting(lambda line: print(PROGRESS + line, flush=True)))
    except InputError as error:
        print(FAILURE + " ".join(str(error).split()), flush=True)
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
