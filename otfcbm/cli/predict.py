"""otfcbm predict"""

import json
from pathlib import Path
from typing import Annotated

import typer

from otfcbm.cli import console
from otfcbm.errors import InputError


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
    jobs = [job for path in inputs for job in _jobs(path)]
    if len(jobs) == 1 and jobs[0][0] is not None:
        from otfcbm.data.images import read_image

        read_image(jobs[0][0])  # A bad file is refused without waiting for the model to load.
    from otfcbm.analysis.export import leading_concepts, summary
    from otfcbm.storage import load_model

    loaded, failed, separator = load_model(model), False, "["
    for image, text in jobs:
        try:
            e = loaded.explain(
                image if loaded.config.reads_images else None,
                text=text if loaded.config.reads_text else None,
            )
        except InputError as error:
            console.complain(error)
            failed = True
            continue
        name = str(image or " ".join(str(text).split())[:60])
        if as_json:  # Printed one by one, so that memory stays flat.
            print(separator, json.dumps({"input": name} | summary(e)), sep="", flush=True)
            separator = ","
        else:
            verdict = f"{e.prediction} {e.probabilities.max():.0%}"
            verdict = f"unfamiliar (nearest: {e.prediction})" if e.unfamiliar else verdict
            print(f"{name}\t{verdict}\t{', '.join(leading_concepts(e, 3))}", flush=True)
    if as_json:
        print("[]" if separator == "[" else "]")
    raise typer.Exit(int(failed))


def _jobs(path: Path) -> list[tuple[Path | None, str | None]]:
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
