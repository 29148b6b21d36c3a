"""A pretrained model's guess at which concepts an example has."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, normalize

from otfcbm.base.progress import Track, chunks
from otfcbm.base.settings import Settings
from otfcbm.data.records import Dataset, Record
from otfcbm.encoders.image import Patches
from otfcbm.encoders.sentence import shared_sentence_encoder
from otfcbm.features.cache import cached_pictures, cached_texts
from otfcbm.features.crops import crop_of
from otfcbm.features.encoding import cached_encoder
from otfcbm.features.prompts import Prompts
from otfcbm.method.subject import main_subject, saliencies

BEST_PATCHES = 8
PATCH_WEIGHT = 0.7
LABELLED_CLASSES = 10  # Fewer classes still get as many labelled photos as this many would.
LEAST_STANDING = 1.6
SHARPNESS = 2.5


@dataclass(frozen=True)
class Scores:
    """[n, M] each, in standard deviations."""

    relative: np.ndarray  # how much more the example suits the concept than other examples do
    # For images: how much better the concept suits the example than everyday phrases do.
    standing: np.ndarray | None = None


def score_texts(
    records: Sequence[Record], names: Sequence[str], settings: Settings, track: Track
) -> Scores:
    encode = cached_texts(settings.sentence_encoder, shared_sentence_encoder)
    topics = encode(names)
    similarities = [
        encode([record.text or "" for record in part]) @ topics.T
        for part in track(chunks(records, 16), "Labelling concepts")
    ]
    training = [record.split == "train" for record in records]
    scores = _standardised(torch.cat(similarities), training)
    # Within each text too, or a long, vague one would be about everything and a terse one nothing.
    return Scores(_standardised(_standardised(scores.T).T, training).numpy())


def score_images(
    records: Sequence[Record], names: Sequence[str], settings: Settings, track: Track
) -> Scores:
    """By SigLIP's patches on the subject: all of them, and the best few.

    Its embedding of the whole image would give a square logo's photos a "square tail". CLIP has
    only that.
    """
    prompts, pictures = Prompts(names, settings), cached_pictures(settings.text_encoder)
    encoder = cached_encoder(settings)
    contrasted, distinctive = prompts.contrasted(), prompts.distinctive()
    referenced = prompts.with_references()
    rows = []
    for part in track(chunks(records, 8), "Labelling concepts"):
        pixels = np.stack([crop_of(one, settings.side).pixels for one in part])
        seen = pictures(pixels)
        patches = seen.get("patches", seen["image"][:, None])
        subject = _subject_on(encoder(pixels), patches.shape[1])
        image = normalize((subject[..., None] * patches).sum(1))
        standing = image @ referenced.T + _best(patches, subject, referenced)
        rows.append((image @ contrasted.T, _best(patches, subject, distinctive), standing))
    whole, local, standing = map(torch.cat, zip(*rows, strict=True))
    relative = _standardised(_standardised(whole) + PATCH_WEIGHT * _standardised(local))
    standing, everyday = standing[:, : len(names)], standing[:, len(names) :]
    standing = (standing - everyday.mean(1, keepdim=True)) / everyday.std(1).mean()
    return Scores(relative.numpy(), standing.numpy())


def visibility(
    records: Sequence[Record], things: Sequence[str], settings: Settings, track: Track
) -> Tensor:
    """[n, things] in 0..1: whether each thing shows at all, whatever it is like."""
    standing = torch.tensor(score_images(records, things, settings, track).standing)
    return (SHARPNESS * (standing - LEAST_STANDING)).sigmoid()


def records_to_label(dataset: Dataset, settings: Settings) -> list[int]:
    """Every text, but only some training images of each class: an image costs an encoder pass."""
    if not dataset.has_images:
        return list(range(len(dataset.records)))
    members = defaultdict(list)
    for index, record in enumerate(dataset.records):
        if record.split == "train":
            members[record.label].append(index)
    each = max(
        settings.labelled_per_class, LABELLED_CLASSES * settings.labelled_per_class // len(members)
    )
    return sorted(index for indices in members.values() for index in indices[:each])


def subject_patches(patches: Patches) -> Tensor:
    """[B, N] bool: where words are both labelled and located."""
    return main_subject(saliencies(patches.tokens, patches.attention), patches.attention)


def _subject_on(patches: Patches, count: int) -> Tensor:
    """[B, count] in 0..1: the subject, on another encoder's grid."""
    blob = subject_patches(patches)
    grid = blob.float().unflatten(1, (1, math.isqrt(blob.shape[1]), -1))
    return normalize(interpolate(grid, math.isqrt(count), mode="area").flatten(1), p=math.inf)


def _best(patches: Tensor, subject: Tensor, directions: Tensor) -> Tensor:
    scores = patches @ directions.T
    scores = torch.lerp(scores.mean(1, keepdim=True), scores, subject[..., None])
    return scores.topk(min(BEST_PATCHES, patches.shape[1]), dim=1).values.mean(1)


def _standardised(scores: Tensor, rows: list[bool] | slice = slice(None)) -> Tensor:
    return (scores - scores[rows].mean(0)) / scores[rows].std(0).clamp_min(1e-6)
