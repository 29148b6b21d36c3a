"""The two Segment Anything back ends, behind one small interface."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import WHOLE, crop
from otfcbm.encoders.hub import fetch, fingerprint, loading, once
from otfcbm.encoders.pixels import IMAGENET
from otfcbm.encoders.precision import default_device, unmap
from otfcbm.encoders.runtime import Frozen

SAM2 = "facebook/sam2.1-hiera-tiny"
SAM2_SIDE = 448  # Its attention windows tile this size with no padding.
ORIGINAL_VARIANTS = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}

# A prompt [1 or 3, 2] is a point on the object, then perhaps a box's two corners, as (x, y)
# fractions of the image. It gives mask logits on a grid that spans the image: [1, h, w] with a
# box, and without one [3, h, w], the best first, since a point may mean a part or the whole.
Decode = Callable[[np.ndarray], np.ndarray]
# The costly step: RGB bytes give a cheap decoder for that image alone.
Sam = Callable[[np.ndarray], Decode]


class _ImageEmbeddings(nn.Module):
    def __init__(self, load: Callable[[], Any]) -> None:
        super().__init__()
        with loading():
            self.network = load()

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network.get_image_embeddings(pixels))


class Sam2:
    """SAM 2.1 through transformers, at under half its usual resolution."""

    def __init__(self) -> None:
        folder = fetch(SAM2)
        with loading():
            from transformers import Sam2Config, Sam2Model

            config: Any = Sam2Config.from_pretrained(folder)
            config.prompt_encoder_config.image_size = SAM2_SIDE
            config.vision_config.backbone_feature_sizes = [[SAM2_SIDE // s] * 2 for s in (4, 8, 16)]
            load = partial(Sam2Model.from_pretrained, folder, config=config)
            self._decoder: Any = load().eval()
        # The encoder gets a copy of its own, which is repacked or exported and then freed.
        del self._decoder.vision_encoder
        unmap(self._decoder)
        example = torch.zeros(1, 3, SAM2_SIDE, SAM2_SIDE)
        key = f"sam2-1-{SAM2_SIDE}-{fingerprint(folder)}"
        self.encoder = Frozen(partial(_ImageEmbeddings, load), example, key, [])

    def __call__(self, image: np.ndarray) -> Decode:
        pixels = IMAGENET.prepare(crop(image, WHOLE, (SAM2_SIDE, SAM2_SIDE))[None])
        embeddings = list(self.encoder(pixels))

        @torch.no_grad()
        def decode(prompt: np.ndarray) -> np.ndarray:
            places, has_box = torch.tensor(prompt * SAM2_SIDE).float(), len(prompt) > 1
            result = self._decoder(
                image_embeddings=embeddings,
                input_points=places[None, None, :1],
                input_boxes=places[1:].reshape(1, 1, 4) if has_box else None,
                multimask_output=not has_box,
            )
            return result.pred_masks[0, 0, result.iou_scores[0, 0].argsort(descending=True)].numpy()

        return decode


class OriginalSam:
    """Meta's `segment-anything` package, with one of its original checkpoints."""

    def __init__(self, checkpoint: Path) -> None:
        from segment_anything import sam_model_registry

        try:
            weights = torch.load(checkpoint, map_location="cpu", weights_only=True)
            variant = ORIGINAL_VARIANTS[weights["image_encoder.pos_embed"].shape[-1]]
            self._network = sam_model_registry[variant]()
            self._network.load_state_dict(weights)
        except Exception as error:  # torch.load raises whatever its parser meets.
            raise InputError(
                f"Cannot read '{checkpoint}' as a SAM checkpoint ({type(error).__name__}). Give "
                f"one of Meta's original files, such as sam_vit_b_01ec64.pth."
            ) from error
        self._network.to(default_device())

    def __call__(self, image: np.ndarray) -> Decode:
        from segment_anything import SamPredictor

        predictor = SamPredictor(self._network)  # It holds one image, so each image has its own.
        predictor.set_image(image)
        size = np.array(image.shape[1::-1])

        def decode(prompt: np.ndarray) -> np.ndarray:
            places, has_box = prompt * size, len(prompt) > 1
            logits, scores, _ = predictor.predict(
                point_coords=places[:1],
                point_labels=np.ones(1),
                box=places[1:].ravel() if has_box else None,
                multimask_output=not has_box,
                return_logits=True,
            )
            return logits[np.argsort(-scores)]

        return decode


@once
def shared_sam(checkpoint: Path | None) -> Sam:
    return Sam2() if checkpoint is None else OriginalSam(checkpoint)
