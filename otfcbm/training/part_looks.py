"""The stage that reads shapes and patterns from the parts that they are about."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from otfcbm.base.progress import Track
from otfcbm.base.settings import Settings
from otfcbm.features.examples import Examples
from otfcbm.method.grounding import Grounding
from otfcbm.method.part_adapter import PartAdapter
from otfcbm.method.readout import Readout
from otfcbm.method.wiring import Wiring
from otfcbm.training.steps import minimise, steps_for

BATCH_SIZE, PASSES, LEAST_STEPS = 96, 12, 150
RATE, WEIGHT_DECAY = 3e-3, 8.0
STARTING_SCALE = 8.0


def fit_part_looks(
    examples: Examples, wiring: Wiring, grounding: Grounding, settings: Settings, track: Track
) -> tuple[PartAdapter, Readout]:
    """The adapter, and its concepts' calibration. The field and the names stay as they are."""
    torch.manual_seed(settings.seed)
    concepts = wiring.look_concepts
    on = torch.tensor([wiring.parts[j] for j in concepts])
    sample = examples.sample(512)
    tokens = examples.read(sample, ["tokens"])["tokens"]
    adapter = PartAdapter(tokens.shape[1], tokens.shape[2], grounding.concepts.shape[1])
    adapter.mean.copy_(tokens.mean(0))
    readout = Readout(len(concepts), 1, settings.dead_zone, False)
    with torch.no_grad():
        scores = adapter.scores(grounding, tokens, on, concepts)
        readout.start_from(scores[:, None], examples.shares(sample)[:, concepts].mean(0))
        readout.log_scale.fill_(np.log(STARTING_SCALE))

    def loss(random: np.random.Generator) -> Tensor:
        positions = random.integers(len(examples), size=BATCH_SIZE).tolist()
        batch = examples.read(positions, ("tokens", "visible"), random)
        logits = readout.region_logits(adapter.scores(grounding, batch["tokens"], on, concepts))
        labels = examples.shares(positions)[:, concepts]
        return binary_cross_entropy_with_logits(logits, labels, batch["visible"][:, on])

    steps = steps_for(len(examples), PASSES, BATCH_SIZE, LEAST_STEPS)
    parameters = [*adapter.parameters(), *readout.parameters()]
    minimise(loss, parameters, steps, RATE, settings.seed, WEIGHT_DECAY, track, "Learning shapes")
    return adapter.eval(), readout
