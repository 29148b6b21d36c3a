"""The straightforward build: float32 transformers models, and the paper's formulas as written."""

from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image
from torch import nn
from transformers import AutoImageProcessor, AutoModel

from otfcbm.encoders.hub import fetch
from otfcbm.model.model import Model

FIELD_WIDTH = 512


def plain_explain(model: Model) -> Callable[[Path], object]:
    """One encoder pass and every pair's midpoint velocity. It is spared K-means and the plan."""
    folder, k = fetch(model.config.architecture.image_encoder), model.config.architecture.regions
    processor, encoder = (
        AutoImageProcessor.from_pretrained(folder),
        AutoModel.from_pretrained(folder),
    )
    width = encoder.config.hidden_size
    c = torch.randn(int(model.named.sum()), width)
    field = nn.Sequential(
        nn.Linear(2 * width + 1, FIELD_WIDTH),
        nn.SiLU(),
        nn.Linear(FIELD_WIDTH, FIELD_WIDTH),
        nn.SiLU(),
        nn.Linear(FIELD_WIDTH, width),
    )

    @torch.no_grad()
    def explain(path: Path) -> torch.Tensor:
        with Image.open(path) as image:
            tokens = encoder(**processor(image, return_tensors="pt")).last_hidden_state[0]
        x = tokens[-k:, None]
        midpoints = (x + c) / 2
        time = torch.full_like(midpoints[..., :1], 0.5)
        velocity = field(torch.cat([midpoints, time, tokens[0].expand_as(midpoints)], -1))
        return -(velocity - (c - x)).square().sum(-1)

    return explain


def plain_sam() -> Callable[[], object]:
    """SAM ViT-B's image encoder."""
    network = AutoModel.from_pretrained(fetch("facebook/sam-vit-base"))
    return torch.no_grad()(lambda: network.get_image_embeddings(torch.zeros(1, 3, 1024, 1024)))
