"""Bringing images of more than 8 bits to 8, by the range that their values have."""

import cv2
import numpy as np
from PIL import Image

HOT_SHARE = 0.001  # of a sensor's pixels may be stuck at full scale
NARROW = 1 / 8


def deep_to_bytes(values: np.ndarray) -> np.ndarray:
    """Cameras store 10, 12 or 14 bits in 16: the scale is the fewest even bits that hold them.

    Values that are negative, or crowded far from black, are stretched as a viewer would.
    """
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, nan=0, posinf=0, neginf=0)
        if values.min() >= 0 and values.max() < 2:
            return np.rint(values.clip(0, 1) * 255).astype(np.uint8)
    low, high = float(values.min()), float(values.max())
    bulk = float(np.quantile(values.ravel()[:: 1 + values.size // 10**6], 1 - HOT_SHARE))
    if max(low, 0) < bulk < high * NARROW:
        high = bulk
    bits = max(8, (int(max(high, 0)).bit_length() + 1) // 2 * 2)
    if low < 0 or (bits > 8 and 0 < high - low < 2**bits * NARROW):
        scaled = (values.astype(np.float32) - low) * (255 / ((high - low) or 1))
    else:
        scaled = values.astype(np.float32) / 2.0 ** (bits - 8)
    return scaled.clip(0, 255).astype(np.uint8)


def has_deep_colour(image: Image.Image) -> bool:
    """Whether Pillow will keep only the high byte of each value. Ask before it is loaded."""
    tiles = getattr(image, "tile", ())
    return image.mode in ("RGB", "RGBA") and any(
        ";16" in str(tile.args) and image.format in ("PNG", "TIFF") for tile in tiles
    )


def with_deep_colour(image: Image.Image, content: bytes) -> Image.Image:
    """The loaded image, with its colours taken from all 16 bits of its file."""
    deep = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    pixels = np.array(image)
    if deep is None or deep.ndim != 3:
        return image
    colours = deep[..., 2::-1]
    if not np.array_equal(
        colours // 256, pixels[..., :3]
    ):  # The two libraries read it differently.
        return image
    pixels[..., :3] = deep_to_bytes(colours)
    scaled = Image.fromarray(pixels)
    scaled.info = image.info
    return scaled
