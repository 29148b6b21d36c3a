"""otfcbm ablate"""

import json
from typing import Annotated

import typer

from otfcbm.cli import console


def ablate(
    data: console.Data,
    study: Annotated[
        list[str] | None,
        typer.Option(help="Only this one: ladder, costs, flows, faithful, recipe or annotations."),
    ] = None,
    concepts: console.ConceptFile = None,
    locations: console.LocationFile = None,
    settings: console.SettingsFile = None,
    overrides: console.Overrides = None,
    as_json: console.AsJson = False,
) -> None:
    """Train the variants of both papers, and compare them on the test split."""
    chosen = console.chosen_settings(settings, overrides)
    from otfcbm.data.readers import read_dataset
    from otfcbm.workflows import ablation

    dataset, everything = read_dataset(data, concepts, locations), {}
    for finished, results in ablation.ablate(dataset, chosen, study or (), console.track):
        everything[finished.title] = {
            variant: {key: metric.model_dump() for key, metric in metrics.items()}
            for variant, metrics in results.items()
        }
        if not as_json:
            labels = {key: m.label for metrics in results.values() for key, m in metrics.items()}
            keys = [key for key in finished.metrics if key in labels]
            rows = [
                [variant, *(metrics[key].text if key in metrics else "" for key in keys)]
                for variant, metrics in results.items()
            ]
            console.print_table(finished.title, ["Variant", *(labels[key] for key in keys)], rows)
    if as_json:
        print(json.dumps(everything, indent=1))
