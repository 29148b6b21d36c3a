"""A network's stages, in order. Each is frozen before the next, so no class reaches a concept."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from torch import Tensor

from otfcbm.base.progress import Track, untracked
from otfcbm.base.settings import Settings
from otfcbm.features.examples import Examples
from otfcbm.method.network import Network
from otfcbm.method.statistics import Statistics
from otfcbm.method.wiring import Wiring
from otfcbm.training.calibration import calibrate
from otfcbm.training.colours import fit_colours
from otfcbm.training.found import add_found_concepts
from otfcbm.training.head import activations_of, fit_head
from otfcbm.training.trainer import fit


def fit_concepts(
    training: Examples,
    wiring: Wiring,
    embeddings: Tensor | None,
    settings: Settings,
    theta: Tensor | None = None,
    workspace: Path | None = None,
    track: Track = untracked,
) -> tuple[Network, pd.DataFrame]:
    """The named concepts: first those that are read from regions, then the colours."""
    fitted = fit(training, wiring, embeddings, settings, theta, workspace, track)
    network = fitted.network
    if wiring.colour_concepts:
        network.colour_reader, readout = fit_colours(training, wiring, settings, track)
        network.readout.adopt(wiring.colour_concepts, readout)
    return network, fitted.log


def fit_decision(
    network: Network,
    training: Examples,
    validation: Examples,
    settings: Settings,
    track: Track = untracked,
) -> Statistics:
    """Give a network with named concepts its head and its found concepts, and calibrate it."""
    held_out_logits = None
    if not settings.joint:
        both = replace(training, indices=[*training.indices, *validation.indices])
        named = activations_of(network, both)
        network.head = fit_head(replace(named, indices=training.indices), settings)
        if settings.found_per_class and network.wiring.part_names:
            held_out_logits = add_found_concepts(
                network, training, validation, named, settings, track
            )
    return calibrate(network, training, validation, held_out_logits)
