"""CLIP and SigLIP: embeddings of images, to compare with concept names when no labels exist."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from otfcbm.base.errors import InputError
from otfcbm.encoders.hub import fetch, fingerprint
from otfcbm.encoders.pixels import CLIP, SIGLIP, stated_format
from otfcbm.encoders.runtime import Frozen
from otfcbm.encoders.siglip import load_contrastive


class _SiglipTower(nn.Module):
    """The image's embedding [B, T], and the one [B, N, T] that each patch would give alone."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.vision = network.vision_model

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        output, head = self.vision(pixels), self.vision.head
        pooling, width = head.attention, head.attention.embed_dim
        values = linear(
            output.last_hidden_state, pooling.in_proj_weight[-width:], pooling.in_proj_bias[-width:]
        )
        alone = linear(values, pooling.out_proj.weight, pooling.out_proj.bias)
        return output.pooler_output, alone + head.mlp(head.layernorm(alone))


class _ClipTower(nn.Module):
    """The image's embedding alone: CLIP's patch tokens do not say where things are."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.vision, self.projection = network.vision_model, network.visual_projection

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return (self.projection(self.vision(pixels).pooler_output),)


class PictureEncoder:
    def __init__(self, model_id: str) -> None:
        network = load_contrastive(model_id)
        if not hasattr(network.config.vision_config, "image_size"):
            raise InputError(f"'{model_id}' has no fixed image size, so it cannot label images.")
        is_clip = network.config.model_type == "clip"
        folder, side = fetch(model_id), network.config.vision_config.image_size
        self._format = stated_format(folder, CLIP if is_clip else SIGLIP, side)
        tower = _ClipTower(network) if is_clip else _SiglipTower(network)
        example, key = torch.zeros(2, 3, side, side), f"picture-1-{fingerprint(folder)}"
        self._tower = Frozen(lambda: tower, example, key, [0])
        self._tower.settle()

    def __call__(self, images: list[np.ndarray]) -> dict[str, Tensor]:
        """Unit-length "image" [B, T] and, from SigLIP, "patches" [B, N, T], for RGB bytes."""
        outputs = self._tower(self._format.prepare(np.stack(images)))
        return dict(
            zip(("image", "patches"), (normalize(x, dim=-1) for x in outputs), strict=False)
        )
