"""Where the subject is, from one encoder pass and no training."""

import math

import numpy as np
import torch
from scipy.ndimage import label
from torch import Tensor
from torch.nn.functional import normalize

RIDGE = 3.0
SUBJECT_FROM = 0.55


def saliency(tokens: Tensor, attention: Tensor) -> Tensor:
    """[N]: about 1 on the subject and 0 on the background, from tokens [N, D] and attention [N].

    Attention is spotty: it favours eyes and skips plain feathers. Regressing it on the tokens
    spreads it to every patch that looks like an attended one.
    """
    unit = normalize(tokens, dim=-1)
    similarity = unit @ unit.T
    log_attention = attention.clamp_min(1e-12).log()
    smooth = similarity @ torch.linalg.solve(
        similarity + RIDGE * torch.eye(len(tokens)), log_attention - log_attention.mean()
    )
    attended = smooth @ attention / attention.sum()
    ignored = smooth[attention <= attention.median()].mean()
    return (smooth - ignored) / (attended - ignored).clamp_min(1e-6)


def saliencies(tokens: Tensor, attention: Tensor) -> Tensor:
    """[B, N], for a batch."""
    return torch.stack([saliency(*one) for one in zip(tokens, attention, strict=True)])


def main_subject(salient: Tensor, attention: Tensor) -> Tensor:
    """[B, N] bool: the most attended salient blob, or everything if there is none.

    A logo in a corner is salient too, but it is not what a concept is about.
    """
    side, blobs = math.isqrt(salient.shape[1]), []
    for inside, weights in zip((salient > SUBJECT_FROM).numpy(), attention.numpy(), strict=True):
        pieces = label(inside.reshape(side, side))[0].ravel()
        masses = np.bincount(pieces, weights * inside)
        blobs.append(pieces == masses.argmax())
    return torch.from_numpy(np.stack(blobs))
