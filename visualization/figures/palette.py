"""The colours that every figure shares."""

import colorsys

import numpy as np

SUPPORTS, OPPOSES, NEUTRAL, EDITED = "#2a7fd4", "#d9622b", "#8a93a0", "#a855f7"
FOUND = "#12907e"
CLASS_COLOURS = ("#2a7fd4", "#d9622b", "#2a9d78", "#c052a8", "#b8901c")
# Lightness rises steadily, so the order survives greyscale and colour blindness.
HEAT_STOPS = ("#1b1464", "#7a2a8c", "#d6456c", "#fa8e3d", "#ffe45c")
# A heatmap lifts this veil. It is a middle tone, so that both black and white stand out from it.
VEIL, OUTLINE = "#585c70", "#ffe45c"

_STOPS = np.array([list(bytes.fromhex(stop[1:])) for stop in HEAT_STOPS])
HEAT_TABLE = np.stack(
    [np.interp(np.linspace(0, 4, 256), range(5), channel) for channel in _STOPS.T], 1
).astype(np.uint8)


def rgb(colour: str) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)


def region_rgb(region: int) -> tuple[int, int, int]:
    """Hues step by the golden angle, so regions with close numbers look different."""
    hue, lightness = (0.58 + region * 0.382) % 1, (0.62, 0.74, 0.56)[region % 3]
    red, green, blue = (round(255 * x) for x in colorsys.hls_to_rgb(hue, lightness, 0.85))
    return red, green, blue


def region_colour(region: int) -> str:
    return "#" + bytes(region_rgb(region)).hex()
