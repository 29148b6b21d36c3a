"""otfcbm evaluate"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import otfcbm
from otfcbm.base.errors import InputError
from otfcbm.cli import console

if TYPE_CHECKING:
    from otfcbm.model.config import Report


def evaluate(
    model: console.ModelName,
    data: console.Data,
    as_json: console.AsJson = False,
    concepts: console.ConceptFile = None,
    locations: console.LocationFile = None,
    quick: Annotated[bool, Option("--quick", help="Skip the tests that alter photos.")] = False,
    sample: Annotated[int, Option(min=0, help="Photos for each test that alters them.")] = 200,
    everything: Annotated[bool, Option("--all", help="Use all of DATA as the test set.")] = False,
    retrain: Annotated[
        bool, Option("--retrain", help="Add the figures that need training runs.")
    ] = False,
    scenes: Annotated[Path | None, Option(help="Pictures for backgrounds and covers.")] = None,
    masks: Annotated[Path | None, Option(help="A folder of images/ and trimaps/.")] = None,
    outsiders: Annotated[Path | None, Option(help="Photos that should be unfamiliar.")] = None,
    insiders: Annotated[str, Option(help="Subfolders or files there to leave out: a,b,c.")] = "",
    figures: Annotated[Path | None, Option(help="A folder for the figures.")] = None,
    record: Annotated[bool, Option("--record", help="Add the results to the card.")] = False,
) -> None:
    """Measure a model on the test split of DATA, with 95% intervals."""
    from otfcbm.data.readers import read_dataset

    folder, dataset = console.checked_model(model), read_dataset(data, concepts, locations)
    if record and Path(model).is_file():
        raise InputError("Figures cannot be recorded in a zip. Unpack it, and give the folder.")
    from otfcbm.model.storage import load_model, save_config

    loaded = load_model(folder)
    results = otfcbm.evaluate(
        loaded,
        dataset,
        quick=quick,
        sample=sample,
        everything=everything,
        retrain=retrain,
        scenes=scenes,
        masks=masks,
        outsiders=outsiders,
        insiders=insiders.split(","),
        track=console.track,
    )
    for note in (*dataset.notes, *results.notes):
        print(note, file=sys.stderr)
    if as_json:
        print(results.model_dump_json(indent=1))
    else:
        print_report(results, loaded.config.model_labelled and dataset.class_concepts is None)
    if figures is not None:
        from visualization.figures.printed import evaluation_figures

        figures.mkdir(parents=True, exist_ok=True)
        for name, figure in evaluation_figures(results).items():
            figure.savefig(figures / f"{name}.png", dpi=200)
    if record:
        updated = loaded.config.report.updated(results)
        save_config(loaded.config.model_copy(update={"report": updated}), folder)


def print_report(report: "Report", model_labelled: bool) -> None:
    rows = [(m.label, m.text, m.interval, f"{m.count:,}") for m in report.metrics.values()]
    console.print_table(f"On {report.data}", ("Metric", "Value", "95% interval", "Count"), rows)
    for test, reason in report.skipped.items():
        print(f"{test}: skipped. {reason}")
    if model_labelled:
        print("The concepts are model-labelled, so nothing here says how reliable one is.")
