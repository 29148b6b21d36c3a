"""Changing part of a photo: covering it, or giving it another colour."""

import cv2
import numpy as np

from otfcbm.data.backgrounds import parse_colour

# Paints by the name of the concept that each should raise.
PAINTS = {
    "red": "#cd2323",
    "orange": "#f08219",
    "yellow": "#f0d228",
    "green": "#32963c",
    "blue": "#2855d2",
    "black": "#191919",
    "white": "#ebebeb",
    "brown": "#734b28",
}
SHADING = (0.4, 1.5)  # the darkest and lightest that a pixel may be, against the paint


def repainted(image: np.ndarray, mask: np.ndarray, colour: str) -> np.ndarray:
    """RGB bytes with the mask's pixels in a colour, keeping their light and shade."""
    paint = parse_colour(PAINTS.get(colour, colour) if isinstance(colour, str) else colour)
    result, light = image.copy(), image[mask].mean(1, keepdims=True) + 10
    if len(light):
        result[mask] = ((light / light.mean()).clip(*SHADING) * paint).clip(0, 255)
    return result


def greyed(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
