"""What every kind of image encoder shares: loading on first use, and an honest key."""

from abc import ABC, abstractmethod
from functools import partial

import numpy as np

from otfcbm.encoders.hub import once
from otfcbm.encoders.image import Patches
from otfcbm.encoders.pixels import PixelFormat
from otfcbm.encoders.precision import precision_name
from otfcbm.encoders.runtime import Frozen


class FrozenEncoder(ABC):
    """An `ImageEncoder`. `name` covers its weights and its preprocessing."""

    def __init__(self, name: str, eight_bit: bool) -> None:
        self._name, self._eight_bit = name, eight_bit
        self._built = partial(once(self._build), eight_bit)

    @abstractmethod
    def _build(self, eight_bit: bool) -> tuple[PixelFormat, Frozen]:
        """Its pixels, and a network from those to the fields of `Patches`."""

    @property
    def key(self) -> str:
        return f"{self._name}-{precision_name(self._eight_bit)}"

    def __call__(self, images: np.ndarray) -> Patches:
        pixel_format, network = self._built()
        return Patches(*network(pixel_format.prepare(images)))

    def load(self) -> None:
        self._built()

    def settle(self) -> None:
        _, network = self._built()
        network.settle()
        self._eight_bit &= network.is_exported  # Only ONNX Runtime multiplies in integers.
