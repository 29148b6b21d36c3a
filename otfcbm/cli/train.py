"""otfcbm train"""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

import otfcbm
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
    from otfcbm.data.description import describe
    from otfcbm.data.readers import read_dataset

    dataset = read_dataset(data, concepts, locations)
    print(describe(dataset), file=sys.stderr)
    import pandas as pd
    from accelerate import PartialState

    from otfcbm.training.trainer import LOG_FILE
    from visualization.figures.printed import training_curves

    # A card is shared with the model, so it names files without the folders above them.
    words = [Path(word).name if Path(word).is_absolute() else word for word in sys.argv[1:]]
    command, changes = shlex.join(["otfcbm", *words]), chosen.model_dump(exclude_unset=True)
    model = otfcbm.train(dataset, out, command=command, track=console.track, **changes)
    if PartialState().is_main_process:
        training_curves(pd.read_csv(out / LOG_FILE)).savefig(out / "training_curves.png")
        for note in model.config.notes:
            if note not in dataset.notes:
                print(note, file=sys.stderr)
        print_report(model.config.report, model.config.model_labelled)
        print(f"Saved. Open it with: otfcbm-dashboard --model {shlex.quote(str(out))}")
