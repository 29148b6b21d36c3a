"""The first stage: where parts are. It sees neither classes nor concept labels."""

import numpy as np
import torch
from torch import Tensor

from otfcbm.base.progress import Track
from otfcbm.features.examples import Examples
from otfcbm.method.parts import PartFinder
from otfcbm.training.steps import minimise, steps_for

BATCH_SIZE, PASSES, LEAST_STEPS = 16, 6, 120
RATE, WEIGHT_DECAY = 6e-3, 0.05


def fit_part_finder(examples: Examples, seed: int, track: Track) -> PartFinder:
    """`examples` are from `part_examples`."""
    torch.manual_seed(seed)
    first, table = examples.read([0]), examples.table
    finder = PartFinder(first["tokens"].shape[2], first["visible"].shape[1])
    rows = [row for index in examples.indices for row in table.rows_of[index]]
    # Only altered copies show a part covered up, so they are drawn twice as often.
    pool = np.array(rows + [row for index in examples.indices for row in table.rows_of[index][1:]])

    def loss(random: np.random.Generator) -> Tensor:
        batch = table.read(random.choice(pool, BATCH_SIZE).tolist())
        return finder(batch["tokens"]).loss(batch["maps"], batch["visible"]).mean()

    steps = steps_for(len(examples), PASSES, BATCH_SIZE, LEAST_STEPS)
    minimise(loss, finder.parameters(), steps, RATE, seed, WEIGHT_DECAY, track, "Learning parts")
    return finder.eval()
