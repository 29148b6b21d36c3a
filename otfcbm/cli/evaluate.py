"""otfcbm evaluate"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from otfcbm.cli import console

if TYPE_CHECKING:
    from otfcbm.data.records import Dataset
    from otfcbm.model.config import Metric, Report
    from otfcbm.model.model import Model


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
    masks: Annotated[Path | None, Option(help="A folder of images/ and trimaps/.")] = None,
    outsiders: Annotated[Path | None, Option(help="Photos that should be unfamiliar.")] = None,
    insiders: Annotated[str, Option(help="Subfolders of those to leave out: a,b,c.")] = "",
    figures: Annotated[Path | None, Option(help="A folder for the figures.")] = None,
    record: Annotated[bool, Option("--record", help="Add the results to the card.")] = False,
) -> None:
    """Measure a model on the test split of DATA, with 95% intervals."""
    from otfcbm.data.readers import read_dataset

    folder, dataset = console.checked_model(model), read_dataset(data, concepts, locations)
    from otfcbm.evaluation import photos, report
    from otfcbm.model.storage import load_model, save_config

    loaded, tested = load_model(folder), dataset
    if everything:
        tested = replace(dataset, records=[replace(one, split="test") for one in dataset.records])
    extra = {}
    if masks is not None:
        extra["mask_iou"] = photos.mask_iou(loaded, masks, console.track)
    if outsiders is not None:
        extra["outsiders_unfamiliar"] = photos.outsider_rate(
            loaded, outsiders, insiders.split(","), sample, console.track
        )
    results = report.evaluate(loaded, tested, quick=quick, sample=sample, track=console.track)
    results = report.with_metrics(results, extra | (_retrained(loaded, dataset) if retrain else {}))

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
    if model_labelled:
        print("The concepts are model-labelled: their figures show agreement with a model only.")


def _retrained(model: "Model", dataset: "Dataset") -> "dict[str, Metric]":
    from otfcbm.data.checks import without_unreadable
    from otfcbm.evaluation.report import aligned, has_concept_labels, settings_of
    from otfcbm.features.encoding import encode_dataset
    from otfcbm.workflows.retraining import black_box_top1, probe_pointing, unseen_class_auroc

    settings, labelled = settings_of(model), has_concept_labels(model, dataset)
    dataset = without_unreadable(aligned(model, dataset), console.track)
    examples = encode_dataset(dataset, settings, for_training=labelled, track=console.track)
    metrics = {"black_box_top1": black_box_top1(examples, settings)}
    if labelled and (unseen := unseen_class_auroc(examples, settings, console.track)):
        metrics["unseen_auroc"] = unseen
    if labelled and (probed := probe_pointing(examples, settings, console.track)):
        metrics["probe_pointing"] = probed
    return metrics
