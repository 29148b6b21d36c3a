"""CLIP and SigLIP: embeddings of images, to compare with concept names when no labels exist."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, linear, normalize

from otfcbm.base.errors import InputError
from otfcbm.encoders.hub import fetch, fingerprint
from otfcbm.encoders.runtime import Frozen
from otfcbm.encoders.siglip import load_contrastive

CLIP_MEAN = (0.48145466, 0.4578275, 0.40821073)
CLIP_STD = (0.26862954, 0.26130258, 0.27577711)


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
        self._side: int = network.config.vision_config.image_size
        self._mean = torch.tensor(CLIP_MEAN if is_clip else (0.5,) * 3)[:, None, None]
        self._std = torch.tensor(CLIP_STD if is_clip else (0.5,) * 3)[:, None, None]
        tower = _ClipTower(network) if is_clip else _SiglipTower(network)
        example = torch.zeros(2, 3, self._side, self._side)
        key = f"picture-1-{fingerprint(fetch(model_id))}"
        self._tower = Frozen(lambda: tower, example, key, [0])
        self._tower.settle()

    def __call__(self, images: list[np.ndarray]) -> dict[str, Tensor]:
        """Unit-length "image" [B, T] and, from SigLIP, "patches" [B, N, T], for RGB bytes."""
        pixels = torch.tensor(np.stack(images)).permute(0, 3, 1, 2) / 255
        pixels = interpolate(pixels, size=self._side, mode="bicubic", antialias=True)
        outputs = self._tower(((pixels - self._mean) / self._std).contiguous())
        return dict(
            zip(("image", "patches"), (normalize(x, dim=-1) for x in outputs), strict=False)
        )
