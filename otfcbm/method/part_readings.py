"""What lies under each part's map: its tokens, its pixels' colours, and the regions it spans."""

import math
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import (
    avg_pool2d,
    embedding_bag,
    interpolate,
    logsigmoid,
    normalize,
    one_hot,
)

from otfcbm.method.colour_names import NAMES, level_of, name_table, oklab, rgb_levels
from otfcbm.method.kan import hats
from otfcbm.method.matte import matte
from otfcbm.method.parts import CELLS_A_PATCH, PartFinder
from otfcbm.method.subject import SUBJECT_FROM, main_subject
from otfcbm.method.wiring import FOCUS, GIVEN_PARTS

KNOTS = 5
SHADES = len(NAMES) + KNOTS**3
# A part's colours are read at its core, over its map, and twice further out on the subject.
SPREADS = (1.5, 1.0, 0.6, 0.35)
SAMPLES_A_CELL = 4
SUBJECT_SHARPNESS = 12.0


@dataclass(frozen=True)
class PartReadings:
    """For Q parts and K regions."""

    visible: Tensor  # [B, Q] in 0..1
    tokens: Tensor  # [B, Q, D]
    shades: Tensor  # [B, Q, 4, SHADES]: each colour name's share, then a finer histogram
    spans: Tensor  # [B, Q, K], the share of the part that lies in each region
    supplies: Tensor  # [B, Q, K, names], the same for its pixels of each colour name


@dataclass(frozen=True)
class PartPixels:
    """The half of the readings that does not depend on the regions."""

    visible: Tensor
    tokens: Tensor
    shades: Tensor
    weights: Tensor  # [B, Q, cells]
    names: Tensor  # [B, cells, names], counting the subject's own pixels only

    def over(self, labels: Tensor, k: int) -> PartReadings:
        """Given each patch's region [B, N]."""
        grid = labels.unflatten(1, (math.isqrt(labels.shape[1]), -1))
        cells = grid.repeat_interleave(CELLS_A_PATCH, 1).repeat_interleave(CELLS_A_PATCH, 2)
        members = one_hot(cells.flatten(1), k).float()
        supplies = self.weights @ (members[..., None] * self.names[:, :, None]).flatten(2)
        supplies = normalize(supplies, p=1, dim=2).unflatten(2, (k, -1))
        return PartReadings(
            self.visible, self.tokens, self.shades, self.weights @ members, supplies
        )


def read_parts(
    finder: PartFinder | None,
    images: Tensor,
    tokens: Tensor,
    attention: Tensor,
    salient: Tensor,
    summary: Tensor,
) -> PartPixels:
    """From RGB bytes [B, side, side, 3] and what the encoder made of them.

    That is patch tokens [B, N, D], their attention and saliency [B, N], and its summary [B, D].
    """
    side = math.isqrt(tokens.shape[1]) * CELLS_A_PATCH
    subject = logsigmoid(SUBJECT_SHARPNESS * (on_cells(salient[:, None]) - SUBJECT_FROM))
    elsewhere = 1 - on_cells(main_subject(salient, attention)[:, None].float())
    logits = torch.cat(
        [
            subject - SUBJECT_SHARPNESS * elsewhere**4,
            on_cells(attention[:, None]).clamp_min(1e-12).log(),
        ],
        1,
    )
    visible = torch.ones(len(tokens), len(GIVEN_PARTS))
    if finder is not None:
        learnt = finder(tokens)
        logits = torch.cat([logits, learnt.cells], 1)
        visible = torch.cat([visible, learnt.visible], 1)
    maps = [spread * logits + (spread < 1) * subject for spread in SPREADS]
    spread_out = torch.stack(maps, 2).softmax(3)
    weights, shades = spread_out[:, :, 1], cell_shades(images, salient, side)
    on_patches = avg_pool2d(weights.unflatten(2, (side, side)), CELLS_A_PATCH, divisor_override=1)
    sums = (spread_out.flatten(1, 2) @ shades).unflatten(1, (-1, len(SPREADS)))
    pooled = on_patches.flatten(2) @ tokens
    if summary.shape[1] == pooled.shape[2]:  # A convolutional net's covers its last stage alone.
        pooled[:, FOCUS] = summary  # The encoder's own pooling by that attention is the better one.
    return PartPixels(
        visible,
        pooled,
        sums / sums[..., : len(NAMES)].sum(3, keepdim=True).clamp_min(1e-12),
        weights,
        shades[..., : len(NAMES)],
    )


def on_cells(values: Tensor) -> Tensor:
    """Values on patches [B, Q, N], interpolated to the finer grid of cells."""
    grid = values.unflatten(2, (math.isqrt(values.shape[2]), -1))
    return interpolate(grid, scale_factor=CELLS_A_PATCH, mode="bilinear").flatten(2)


def cell_shades(images: Tensor, salient: Tensor, side: int) -> Tensor:
    """[B, side * side, SHADES], each pixel counting as far as it is the subject's."""
    small = interpolate(images.permute(0, 3, 1, 2).float(), side * SAMPLES_A_CELL, mode="bilinear")
    small = small.permute(0, 2, 3, 1)
    weighted = torch.cat([small, matte(small, salient)[..., None]], 3)
    cells = weighted.reshape(-1, side, SAMPLES_A_CELL, side, SAMPLES_A_CELL, 4).transpose(2, 3)
    pixels = cells.reshape(-1, SAMPLES_A_CELL**2, 4)
    return shades_of(pixels[..., :3], pixels[..., 3]).unflatten(0, (len(images), -1))


def shades_of(pixels: Tensor, weights: Tensor) -> Tensor:
    """[n, SHADES], for n groups of RGB pixels [n, size, 3] in 0..255, weighted by [n, size]."""
    each = weights / weights.shape[1]
    return embedding_bag(level_of(pixels), _shade_table(), mode="sum", per_sample_weights=each)


@cache
def _shade_table() -> Tensor:
    lightness, a, b = oklab(rgb_levels()).unbind(1)
    # Natural colours crowd around grey, so the knots are closest there.
    axes = ((lightness - 0.15) / 0.8).clamp(0, 1), (24 * a).sigmoid(), (20 * b).sigmoid()
    bins = torch.einsum("ni,nj,nk->nijk", *(hats(axis, KNOTS) for axis in axes))
    return torch.cat([name_table(), bins.flatten(1)], 1)
