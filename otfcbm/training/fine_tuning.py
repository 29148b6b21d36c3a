"""f-CBM's last stage: the encoders train too, at a small learning rate."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch

from otfcbm.base.progress import Track
from otfcbm.base.settings import Settings
from otfcbm.encoders.hub import fingerprint
from otfcbm.encoders.loading import trainable_encoder
from otfcbm.encoders.precision import default_device
from otfcbm.encoders.sentence import SentenceEncoder
from otfcbm.features.crops import crop_of
from otfcbm.features.encoding import Extractor, cached_encoder, encode_dataset
from otfcbm.features.examples import Batch, Examples
from otfcbm.method.network import Inputs
from otfcbm.model.model import Model
from otfcbm.training.calibration import calibrate
from otfcbm.training.objective import Objective

ENCODER_RATE = 1e-5
NETWORK_RATE = 1e-4
BATCH_SIZE = 16


def fine_tune(
    model: Model, examples: Examples, settings: Settings, workspace: Path, track: Track
) -> tuple[Model, Examples]:
    """A model that owns its tuned encoders, and the examples as those encoders see them."""
    training, _ = examples.training_and_validation(settings)
    dataset, device = examples.dataset, default_device()
    encoders: dict[str, Any] = {}
    if dataset.has_images:
        encoders["image_encoder"] = trainable_encoder(settings.image_encoder)
    if dataset.has_text:
        encoders["sentence_encoder"] = SentenceEncoder(settings.sentence_encoder)
    tuned = torch.nn.ModuleDict(encoders).to(device).requires_grad_(True).train()
    objective = Objective(model.network, settings).to(device).requires_grad_(True).train()
    optimiser = torch.optim.AdamW(objective.parameters(), NETWORK_RATE)
    optimiser.add_param_group({"params": tuned.parameters(), "lr": ENCODER_RATE})

    random = np.random.default_rng(settings.seed)
    steps = settings.fine_tune_epochs * math.ceil(len(training) / BATCH_SIZE)
    for _ in track(range(steps), "Fine-tuning"):
        positions = training.draw(BATCH_SIZE, random)
        records = [dataset.records[training.indices[position]] for position in positions]
        summaries = []
        if dataset.has_images:
            pixels = np.stack([crop_of(record, settings.side).pixels for record in records])
            summaries.append(encoders["image_encoder"](pixels))
        if dataset.has_text:
            summaries.append(encoders["sentence_encoder"]([r.text for r in records]).to(device))
        known = training.batch(positions, device)
        batch = Batch(Inputs(torch.cat(summaries, 1)), known.labels, known.shares)
        optimiser.zero_grad()
        objective(batch, 1.0, False)[0].backward()
        optimiser.step()

    for role, encoder in encoders.items():
        encoder.save_pretrained(workspace / role)
    settings = settings.changed({role: str(workspace / role) for role in encoders})
    config = model.config.model_copy(
        update={
            "architecture": settings.architecture,
            "revisions": {},
            "own_encoders": tuple(encoders),
            "fingerprints": {role: fingerprint(workspace / role) for role in encoders},
        }
    )
    network = model.network.cpu().eval().requires_grad_(False)
    extractor = Extractor(cached_encoder(settings) if dataset.has_images else None)
    examples = encode_dataset(dataset, settings, extractor, track=track)
    statistics = calibrate(network, *examples.training_and_validation(settings))
    return Model(config, network, statistics), examples
