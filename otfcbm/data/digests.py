"""Short summaries of content, by which copies are found whatever they are called.

A digest is a hash of the pixels or words. A picture with enough detail also gets a likeness,
after a colon: its mean colour, a grid of its brightness and the signs of its coarsest waves, which
survive resizing and recompression. Models store digests, so their form must not change.
"""

import base64
import hashlib
import unicodedata
from collections.abc import Iterable

import cv2
import numpy as np

SIDE, WAVES, GRID = 64, 16, 4
TONES = 3 + GRID**2
LEAST_DETAIL = 4.0  # With weaker waves than this, their signs are decided by rounding.
MAX_FLIPPED = 15  # of 256 signs; under 16, so that a copy shares one of their 16 words whole
MAX_TONE_SHIFT = 4
MAX_LOOKALIKES = 5  # More come from a fixed camera, whose photos differ in small things only.


def image_digest(pixels: np.ndarray) -> str:
    """Of RGB bytes [height, width, 3]."""
    exact = _hashed(repr(pixels.shape).encode() + pixels.tobytes())
    small = cv2.resize(pixels.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    grey = small.mean(2)
    waves = cv2.dct(grey)[:WAVES, :WAVES]
    if np.median(np.abs(waves)) < LEAST_DETAIL:
        return exact
    grid = cv2.resize(grey, (GRID, GRID), interpolation=cv2.INTER_AREA)
    tones = np.append(small.mean((0, 1)), grid).round().astype(np.uint8)
    likeness = base64.b64encode(tones.tobytes() + np.packbits(waves > 0).tobytes())
    return f"{exact}:{likeness.decode()}"


def text_digest(text: str) -> str:
    """Case, spacing and Unicode form make no difference."""
    words = unicodedata.normalize("NFKC", text).casefold().split()
    return _hashed(" ".join(words).encode(errors="backslashreplace"))


def _hashed(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


class DigestIndex:
    """Finds the digest that another is a copy of, without comparing it with them all."""

    def __init__(self, digests: Iterable[str]) -> None:
        self._exact: dict[str, int] = {}
        self._positions, likenesses = [], []
        for position, digest in enumerate(digests):
            exact, _, likeness = digest.partition(":")
            if self._exact.setdefault(exact, position) == position and likeness:
                self._positions.append(position)
                likenesses.append(likeness)
        self._tones, self._signs = _unpacked(likenesses)
        self._order = np.argsort(self._signs.T, axis=1, kind="stable")
        self._sorted = np.take_along_axis(self._signs.T, self._order, 1).copy()

    def find(self, digest: str) -> int | None:
        """The position of the same content among the digests, if it is there."""
        exact, _, likeness = digest.partition(":")
        if exact in self._exact or not likeness:
            return self._exact.get(exact)
        (tones,), (signs,) = _unpacked([likeness])
        sharing = np.concatenate(
            [
                order[words.searchsorted(word) : words.searchsorted(word, "right")]
                for order, words, word in zip(self._order, self._sorted, signs, strict=True)
            ]
        )
        flipped = np.bitwise_count(self._signs[sharing] ^ signs).sum(1)
        shift = np.abs(self._tones[sharing] - tones).max(1)
        copies = np.unique(sharing[(flipped <= MAX_FLIPPED) & (shift <= MAX_TONE_SHIFT)])
        return self._positions[copies[0]] if 0 < len(copies) <= MAX_LOOKALIKES else None


def _unpacked(likenesses: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """[n, TONES] tones, and [n, 16] words of 16 signs."""
    content = b"".join(map(base64.b64decode, likenesses))
    rows = np.frombuffer(content, np.uint8).reshape(-1, TONES + WAVES**2 // 8)
    return rows[:, :TONES].astype(np.int16), rows[:, TONES:].copy().view(np.uint16)
