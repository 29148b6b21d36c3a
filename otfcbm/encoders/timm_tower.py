"""timm's vision transformers and convolutional nets."""

import threading
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, layer_norm

from otfcbm.encoders.hub import loading
from otfcbm.encoders.pixels import PixelFormat
from otfcbm.encoders.pretrained import reading
from otfcbm.encoders.prior import activation_prior, likeness_prior
from otfcbm.encoders.tower import Tower

WEIGHTS = "model.safetensors"
LEAST_SIDE = 224
LEAST_GRID = 14

_recorded = threading.local()


class _Recorder(nn.Module):
    """Takes the place of an attention's dropout, to keep the weights for the thread that asked."""

    def forward(self, attention: Tensor) -> Tensor:
        _recorded.attention = attention
        return attention


class TimmTower(Tower):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        with loading(), reading(folder):
            import timm

            (folder / WEIGHTS).stat()  # Without it, timm would turn to a pickle.
            self.network: Any = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
            stated = timm.data.resolve_model_data_config(self.network)
            side = stated["input_size"][-1]
            if not self.network.pretrained_cfg.get("fixed_input_size"):
                side = max(side, LEAST_SIDE)
            self.pixel_format = PixelFormat(tuple(stated["mean"]), tuple(stated["std"]), side)
            self.first_patch = self._record_cls_attention()

    def _record_cls_attention(self) -> int:
        """How many tokens come before the patches, or 0 if no CLS token makes the summary."""
        from timm.layers import Attention, AttentionRope
        from timm.models.eva import EvaAttention

        if getattr(self.network, "global_pool", "") != "token":
            return 0
        last = getattr(getattr(self.network, "blocks", [None])[-1], "attn", None)
        if not isinstance(last, Attention | AttentionRope | EvaAttention):
            return 0
        last.fused_attn, last.attn_drop = False, _Recorder()
        return int(getattr(self.network, "num_prefix_tokens", 0))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        final, (before, last) = self.network.forward_intermediates(pixels, indices=2, norm=True)
        summary = self.network.forward_head(final, pre_logits=True)
        if int(before.shape[-1]) > int(last.shape[-1]):
            # The last stage knows what things are, and the finer one before it knows where.
            grid = max(int(before.shape[-1]), LEAST_GRID)
            tokens = torch.cat([_enlarged_tokens(stage, grid) for stage in (before, last)], -1)
            return tokens, summary, activation_prior(last, grid)
        tokens = last.flatten(2).transpose(1, 2)
        if not self.first_patch:
            return tokens, summary, likeness_prior(tokens)
        attention = vars(_recorded).pop("attention")
        return tokens, summary, attention[:, :, 0, self.first_patch :].float().mean(1)

    def save_pretrained(self, folder: Path) -> None:
        from timm.models._hub import save_for_hf

        save_for_hf(self.network, str(folder), safe_serialization=True)


def _enlarged_tokens(stage: Tensor, grid: int) -> Tensor:
    """[B, grid * grid, C] from [B, C, h, w], normalised so that two stages' scales agree."""
    tokens = interpolate(stage, size=grid, mode="bilinear").flatten(2).transpose(1, 2)
    return layer_norm(tokens, [int(stage.shape[1])])
