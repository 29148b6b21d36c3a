"""What the rest of the package asks of an image encoder."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from torch import Tensor


@dataclass(frozen=True)
class Patches:
    """What an encoder sees in B images of N patches, row by row."""

    tokens: Tensor  # [B, N, D]
    cls: Tensor  # [B, D], a summary of the whole image
    attention: Tensor  # [B, N], above 0: how much each patch matters to that summary


class ImageEncoder(Protocol):
    """A frozen network that is safe to call from several threads."""

    @property
    def key(self) -> str:
        """Names all that shapes its features, for the cache: weights, preprocessing, precision."""

    def __call__(self, images: np.ndarray) -> Patches:
        """Encode RGB bytes [B, side, side, 3]. The patches form a square grid that spans them."""

    def load(self) -> None:
        """Read the weights now, rather than on first use."""

    def settle(self) -> None:
        """Finish any one-off preparation, so that a long run uses one runtime throughout."""
