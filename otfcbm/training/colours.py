"""The stage that reads colours from pixels. It sees concept labels, and never a class."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from otfcbm.base.progress import Track
from otfcbm.base.settings import Settings
from otfcbm.features.examples import Examples
from otfcbm.method.colour_names import NAMES, VIVID
from otfcbm.method.colour_reader import ColourReader, doubt_gap
from otfcbm.method.flow import sample_flow
from otfcbm.method.readout import Readout
from otfcbm.method.wiring import Wiring
from otfcbm.training.steps import minimise, steps_for
from otfcbm.training.swatches import make_swatches

COLUMNS = ("shades", "tokens", "visible", "true_colours")
BATCH_SIZE, PASSES, LEAST_STEPS = 48, 12, 300
RATE, WEIGHT_DECAY = 1e-2, 0.3
PAINTED = 0.08  # the share of parts whose shades are replaced by a swatch's
# People tick a part's main colours and skip the rest, so a label of 0 is the weaker evidence.
# That holds most for vivid colours, and not for buff, which is ticked in doubt.
POSITIVE_WEIGHTS = dict.fromkeys(NAMES, 1.5) | dict.fromkeys(VIVID, 3.5) | {"buff": 1.0}
PIXEL_WEIGHT, FLOW_WEIGHT = 1.0, 0.01
STARTING_SCALE = 6.0


def fit_colours(
    examples: Examples, wiring: Wiring, settings: Settings, track: Track
) -> tuple[ColourReader, Readout]:
    """The reader, and the calibration of the wiring's colour concepts."""
    torch.manual_seed(settings.seed)
    concepts = wiring.colour_concepts
    on = torch.tensor([wiring.parts[j] for j in concepts])
    names = torch.tensor([NAMES.index(wiring.colours[j]) for j in concepts])
    tokens = examples.read(examples.sample(512), ["tokens"])["tokens"]
    _, parts, width = tokens.shape
    reader, swatches = ColourReader(width, parts), make_swatches()
    reader.mean.copy_(tokens.mean(0))
    positive = torch.tensor([POSITIVE_WEIGHTS[wiring.colours[j]] for j in concepts])
    if examples.dataset.model_labelled:  # Those labels were counted in pixels, and skip nothing.
        positive.fill_(1)
    readout = Readout(len(concepts), 1, settings.dead_zone, False)
    readout.log_scale.data.fill_(np.log(STARTING_SCALE))
    readout.centre.fill_(-0.7)

    def loss(random: np.random.Generator) -> Tensor:
        positions = random.integers(len(examples), size=BATCH_SIZE).tolist()
        batch = examples.read(positions, COLUMNS, random)
        painted = torch.rand(BATCH_SIZE, parts) < PAINTED
        shades, painted_as = batch["shades"], torch.zeros(BATCH_SIZE, parts, len(NAMES))
        shades[painted], painted_as[painted] = swatches.paint(shades[painted])
        # A concept is its colour and its part's being there, and this stage learns the first.
        shown = batch["visible"][:, on]
        labels = examples.shares(positions)[:, concepts]
        if examples.dataset.model_labelled:
            labels = (labels / shown.clamp_min(1e-3)).clamp_max(1)
        labels = torch.where(painted[:, on], painted_as[:, on, names], labels)
        weights = torch.maximum(shown * batch["true_colours"][:, None], painted[:, on])

        read = reader(shades, batch["tokens"])
        seen = readout.region_logits(read.scores[:, on, names])
        doubted = seen - doubt_gap(read.doubt[:, on, names], seen)
        losses = [
            binary_cross_entropy_with_logits(logits, labels, weights, pos_weight=positive)
            for logits in (doubted, seen)
        ]
        pairs = torch.full_like(read.scores, 1e-9)
        pairs[:, on, names] += labels * weights
        flow = sample_flow(reader.field, read.x, reader.names, read.x[:, 0, :0], pairs.log(), 8)
        return losses[0] + PIXEL_WEIGHT * losses[1] + FLOW_WEIGHT * flow.squared_error.mean()

    steps = steps_for(len(examples), PASSES, BATCH_SIZE, LEAST_STEPS)
    parameters = [*reader.parameters(), *readout.parameters()]
    minimise(loss, parameters, steps, RATE, settings.seed, WEIGHT_DECAY, track, "Learning colours")
    return reader.eval(), readout
