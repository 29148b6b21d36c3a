"""From an encoder's name to the one copy of it that this process shares."""

from otfcbm.encoders.dino import Dino
from otfcbm.encoders.hub import once
from otfcbm.encoders.image import ImageEncoder


def image_encoder(model_id: str, eight_bit: bool = False) -> ImageEncoder:
    """`eight_bit` lets a processor without bfloat16 multiply in 8-bit integers."""
    return _shared((model_id, eight_bit))


@once
def _shared(choice: tuple[str, bool]) -> ImageEncoder:
    return Dino(*choice)
