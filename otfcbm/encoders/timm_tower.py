"""timm's vision transformers and convolutional nets."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate, layer_norm

from otfcbm.encoders.hub import loading
from otfcbm.encoders.pixels import PixelFormat
from otfcbm.encoders.pretrained import reading
from otfcbm.encoders.prior import activation_prior, likeness_prior
from otfcbm.encoders.tower import Tower

WEIGHTS = "model.safetensors"
LEAST_SIDE = 224
LEAST_GRID = 14


class TimmTower(Tower):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        with loading(), reading(folder):
            import timm

            (folder / WEIGHTS).stat()  # Without it, timm would turn to a pickle.
            network: Any = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
            stated = timm.data.resolve_model_data_config(network)
            side = stated["input_size"][-1]
            if not network.pretrained_cfg.get("fixed_input_size"):
                side = max(side, LEAST_SIDE)
        self.network = network
        self.pixel_format = PixelFormat(tuple(stated["mean"]), tuple(stated["std"]), side)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        final, (before, last) = self.network.forward_intermediates(pixels, indices=2, norm=True)
        summary = self.network.forward_head(final, pre_logits=True)
        if int(before.shape[-1]) > int(last.shape[-1]):
            # The last stage knows what things are, and the finer one before it knows where.
            grid = max(int(before.shape[-1]), LEAST_GRID)
            tokens = torch.cat([_enlarged_tokens(stage, grid) for stage in (before, last)], -1)
            return tokens, summary, activation_prior(last, grid)
        tokens = last.flatten(2).transpose(1, 2)
        # Even where there is a CLS token: a supervised one attends to much of the background.
        return tokens, summary, likeness_prior(tokens)

    def save_pretrained(self, folder: Path) -> None:
        from timm.models._hub import save_for_hf

        save_for_hf(self.network, str(folder), safe_serialization=True)


def _enlarged_tokens(stage: Tensor, grid: int) -> Tensor:
    """[B, grid * grid, C] from [B, C, h, w], normalised so that two stages' scales agree."""
    tokens = interpolate(stage, size=grid, mode="bilinear").flatten(2).transpose(1, 2)
    return layer_norm(tokens, [int(stage.shape[1])])
