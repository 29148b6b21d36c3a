"""What people call the colour of a pixel. Nothing here is learnt, so it serves any data."""

from functools import cache

import torch
from torch import Tensor

# Each name as photos show it, in light and in shade.
EXAMPLES = {
    "black": "000000 161616 2e2e2e 1c2230 2a221c 303642",
    "grey": "555555 777777 999999 5c6470 7e8794 6e6a62 8f8b82",
    "white": "bebebe dddddd ffffff bcc6d4 dde6f4 d2cec2 f6f2e2",
    "red": "500808 801010 b01818 e02020 ff3030 c03838 b01838 f04830",
    "orange": "c05810 e87010 ff8c1a d88020 f89840 ff6a10",
    "yellow": "b09810 d8b818 f8d820 ffff30 c8c030 e8d860 f8f090 e8b020",
    "green": "0c3c10 186820 28a030 40e040 487830 70a840 a0d060 187858 60a078",
    "blue": "101858 1828a0 2040e8 285090 3878d0 50a0f0 5878a8 90b8e8 18a0c0 186078",
    "purple": "381050 602890 9040d0 785898 a888d0 882878",
    "pink": "e060a0 f090b8 f8c0d0 d89098 e88888 c07880 ff30a0",
    "brown": "40281a 5c3a20 805028 a06838 584838 786048 884020 684038",
    "buff": "a89070 c0a070 d8c098 e8d0a8 b8a888 d8a878",
    "olive": "404018 606020 808030 585c38 7c7c50",
}
NAMES = tuple(EXAMPLES)
VIVID = ("red", "orange", "yellow", "green", "blue")
CHROMA_GAIN = 2.5  # Shade changes a colour's lightness more than its name.
SOFTNESS = 0.004
LEVELS = 32
# Björn Ottosson's Oklab: linear RGB to cone responses, and their cube roots to L, a and b.
TO_CONES = ((0.4122, 0.5363, 0.0514), (0.2119, 0.6807, 0.1074), (0.0883, 0.2817, 0.6300))
TO_LAB = ((0.2105, 0.7936, -0.0041), (1.9780, -2.4286, 0.4506), (0.0259, 0.7828, -0.8087))


def oklab(rgb: Tensor) -> Tensor:
    """[..., 3], from sRGB in 0..1."""
    linear = torch.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return (linear @ torch.tensor(TO_CONES).T) ** (1 / 3) @ torch.tensor(TO_LAB).T


def rgb_levels() -> Tensor:
    """[LEVELS³, 3] in 0..1: the colours that `level_of` numbers."""
    return torch.cartesian_prod(*[(torch.arange(LEVELS) + 0.5) / LEVELS] * 3)


def level_of(rgb: Tensor) -> Tensor:
    """[...], from RGB [..., 3] in 0..255."""
    red, green, blue = (rgb.long() // (256 // LEVELS)).unbind(-1)
    return (red * LEVELS + green) * LEVELS + blue


@cache
def name_table() -> Tensor:
    """[LEVELS³, names]: how far each level goes by each name. A row sums to 1."""
    gain = torch.tensor([1, CHROMA_GAIN, CHROMA_GAIN])
    levels, nearest = oklab(rgb_levels()) * gain, []
    for codes in EXAMPLES.values():
        examples = torch.tensor([list(bytes.fromhex(code)) for code in codes.split()]) / 255
        nearest.append(torch.cdist(levels, oklab(examples) * gain).amin(1))
    return (-torch.stack(nearest, 1).square() / SOFTNESS).softmax(1)
