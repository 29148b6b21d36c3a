"""otfcbm predict"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from otfcbm.base.errors import InputError
from otfcbm.base.progress import chunks
from otfcbm.cli import console

if TYPE_CHECKING:
    from otfcbm.model.explanation import Explanation
    from otfcbm.model.model import Model

Job = tuple[Path | None, str | None]
BATCH_SIZE = 8


def predict(
    model: console.ModelName,
    inputs: Annotated[
        list[Path], typer.Argument(help="Images, folders, or a CSV with image and text columns.")
    ],
    as_json: console.AsJson = False,
) -> None:
    """Print each input's class and the concepts behind it.

    An input that cannot be read is reported and skipped, and the exit status is then 1.
    """
    folder = console.checked_model(model)
    jobs = [job for path in inputs for job in _jobs(path)]
    if len(jobs) == 1 and jobs[0][0] is not None:
        from otfcbm.data.images import read_image

        read_image(jobs[0][0])  # A bad file is refused without waiting for the model to load.
    from otfcbm.analysis.export import leading_concepts, summary
    from otfcbm.model.storage import load_model

    explained = 0
    for name, e in _explained(load_model(folder), jobs):
        if as_json:  # Printed one by one, so that memory stays flat.
            print("," if explained else "[", json.dumps({"input": name} | summary(e)), sep="")
        else:
            verdict = f"{e.prediction} {e.probabilities.max():.0%}"
            verdict = f"unfamiliar (nearest: {e.prediction})" if e.unfamiliar else verdict
            verdict = verdict if e.names_a_class else e.prediction
            print(f"{name}\t{verdict}\t{', '.join(leading_concepts(e, 3))}", flush=True)
        explained += 1
    if as_json:
        print("]" if explained else "[]")
    raise typer.Exit(int(explained < len(jobs)))


def _explained(model: "Model", jobs: list[Job]) -> Iterator[tuple[str, "Explanation"]]:
    config = model.config
    for chunk in chunks(jobs, BATCH_SIZE):
        names, batch = [], []
        for image, text in chunk:
            try:
                source = image if config.reads_images else None
                batch.append(model.prepare(source, text=text if config.reads_text else None))
                names.append(str(image or " ".join(str(text).split())[:60]))
            except InputError as error:
                console.complain(error)
        yield from zip(names, model.explain_batch(batch), strict=True)


def _jobs(path: Path) -> list[Job]:
    from otfcbm.data.folders import image_files
    from otfcbm.data.listing import listed_inputs
    from otfcbm.data.tables import read_sheet

    if path.suffix.lower() in (".csv", ".tsv"):
        return listed_inputs(read_sheet(path))
    if not path.is_dir():
        return [(path, None)]
    if images := image_files(path):
        return [(image, None) for image in images]
    raise InputError(f"There are no images in '{path}'.")
