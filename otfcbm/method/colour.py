"""A colour histogram for each patch.

DINOv2 is trained to ignore colour shifts, yet most concepts name a colour. Without the pixels'
own colours, "blue wing" would mostly be inferred from the species.
"""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from otfcbm.method.kan import hats

KNOTS = 5
COLOUR_BINS = KNOTS**3


def patch_colours(images: Tensor, grid: int) -> Tensor:
    """Soft histograms [B, grid * grid, 125] of RGB bytes [B, side, side, 3], each summing to 1.

    The axes are lightness, red against green, and yellow against blue.
    """
    red, green, blue = avg_pool2d(images.permute(0, 3, 1, 2) / 255, 2).unbind(1)
    lightness = (red + green + blue) / 3
    chroma = torch.stack([red - green, (red + green) / 2 - blue], -1)
    # Natural colours crowd around grey, so the knots are closest there.
    axes = torch.cat([lightness[..., None], (3 * chroma).tanh() / 2 + 0.5], -1)
    batch, side = axes.shape[:2]
    patches = axes.reshape(batch, grid, side // grid, grid, side // grid, 3).transpose(2, 3)
    light, first, second = hats(patches.reshape(batch, grid * grid, -1, 3), KNOTS).unbind(-2)
    hue = (first[..., :, None] * second[..., None, :]).flatten(-2)
    return (light.transpose(-1, -2) @ hue).flatten(-2) / light.shape[-2]
