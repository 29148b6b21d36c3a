"""From an image encoder's name to the encoder, whatever its family."""

from collections.abc import Callable
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.encoders.dino import Dino
from otfcbm.encoders.hub import fetch, once
from otfcbm.encoders.image import ImageEncoder
from otfcbm.encoders.pretrained import kind_of
from otfcbm.encoders.timm_tower import TimmTower
from otfcbm.encoders.tower import FrozenTower, Tower, TrainableEncoder
from otfcbm.encoders.transformers_towers import ClipTower, DinoTower, NaflexTower, SiglipTower

TOWERS: dict[str, Callable[[Path], Tower]] = {
    "dinov2": DinoTower,
    "dinov2_with_registers": DinoTower,
    "clip": ClipTower,
    "clip_vision_model": ClipTower,
    "siglip": SiglipTower,
    "siglip_vision_model": SiglipTower,
    "siglip2": NaflexTower,
    "siglip2_vision_model": NaflexTower,
    "timm": TimmTower,
}


def image_encoder(model_id: str, eight_bit: bool = False) -> ImageEncoder:
    """The one frozen copy of an encoder that this process shares.

    `eight_bit` lets a processor without bfloat16 multiply in 8-bit integers.
    """
    return _shared((*_located(model_id), eight_bit))


def trainable_encoder(model_id: str) -> TrainableEncoder:
    """A new copy of an encoder, to fine-tune."""
    folder, read = _located(model_id)
    return TrainableEncoder(read(folder))


def _located(model_id: str) -> tuple[Path, Callable[[Path], Tower]]:
    folder = fetch(model_id)
    if (kind := kind_of(folder)) not in TOWERS:
        raise InputError(
            f"'{model_id}' is a {kind} model. Name a DINOv2, CLIP, SigLIP or timm image encoder."
        )
    return folder, TOWERS[kind]


@once
def _shared(choice: tuple[Path, Callable[[Path], Tower], bool]) -> ImageEncoder:
    folder, read, eight_bit = choice
    if read is DinoTower:
        return Dino(str(folder), eight_bit)
    return FrozenTower(folder, read, eight_bit)
