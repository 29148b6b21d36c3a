"""A network's stages, in order. Each is frozen before the next, so no class reaches a concept."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from torch import Tensor

from otfcbm.base.progress import Track, untracked
from otfcbm.base.settings import Settings
from otfcbm.features.concept_scores import records_to_label
from otfcbm.features.examples import Examples
from otfcbm.method.network import Network
from otfcbm.method.statistics import Statistics
from otfcbm.method.wiring import Wiring
from otfcbm.training.calibration import calibrate
from otfcbm.training.colours import fit_colours
from otfcbm.training.found import add_found_concepts
from otfcbm.training.head import activations_of, fit_head
from otfcbm.training.part_looks import fit_part_looks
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
    """The named concepts: all from regions, and then those that have a part from that part."""
    fitted = fit(
        _with_own_labels(training, settings), embeddings, settings, theta, workspace, track
    )
    network = fitted.network
    network.wiring = wiring
    if wiring.look_concepts and network.grounding is not None:
        network.part_adapter, readout = fit_part_looks(
            training, wiring, network.grounding, settings, track
        )
        network.readout.adopt(wiring.look_concepts, readout)
    if wiring.colour_concepts:
        network.colour_reader, readout = fit_colours(training, wiring, settings, track)
        network.readout.adopt(wiring.colour_concepts, readout)
    return network, fitted.log


def _with_own_labels(examples: Examples, settings: Settings) -> Examples:
    """A photo that a model did not label has only its class's mean, which would teach the class."""
    if settings.joint or not examples.dataset.model_labelled:
        return examples
    labelled = set(records_to_label(examples.dataset, settings))
    return replace(examples, indices=[index for index in examples.indices if index in labelled])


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
