"""otfcbm train"""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from otfcbm.cli import console
from otfcbm.cli.evaluate import print_report


def train(
    data: console.Data,
    out: Annotated[Path, typer.Option(help="A new folder for the model.")],
    concepts: console.ConceptFile = None,
    locations: console.LocationFile = None,
    settings: console.SettingsFile = None,
    overrides: console.Overrides = None,
) -> None:
    """Train a model. If it is interrupted, the same command continues it."""
    chosen = console.chosen_settings(settings, overrides)
    from otfcbm.data.readers import read_dataset

    dataset = read_dataset(data, concepts, locations)
    from accelerate import PartialState

    from otfcbm.workflows import train as pipeline
    from visualization.figures.printed import training_curves

    # A card is shared with the model, so it names files without the folders above them.
    words = [Path(word).name if Path(word).is_absolute() else word for word in sys.argv[1:]]
    command = shlex.join(["otfcbm", *words])
    trained = pipeline.train(dataset, out, chosen, command=command, track=console.track)
    if PartialState().is_main_process:
        training_curves(trained.log).savefig(out / "training_curves.png")
        for note in trained.model.config.notes:
            print(note, file=sys.stderr)
        print_report(trained.model.config.report, trained.model.config.model_labelled)
        print(f"Saved. Open it with: otfcbm-dashboard --model {shlex.quote(str(out))}")
