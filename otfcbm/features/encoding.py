"""From records to a table of features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from otfcbm.base.progress import Track, chunks, untracked
from otfcbm.base.settings import Settings
from otfcbm.data.records import Dataset
from otfcbm.encoders.image import ImageEncoder, Patches
from otfcbm.encoders.loading import image_encoder
from otfcbm.encoders.sentence import shared_sentence_encoder
from otfcbm.features.cache import CachedEncoder, cached_texts
from otfcbm.features.crop_stream import CHUNK, CropStream, Encoded
from otfcbm.features.crops import crop_of
from otfcbm.features.examples import Examples
from otfcbm.features.table import Table
from otfcbm.method.part_readings import read_parts
from otfcbm.method.parts import PartFinder
from otfcbm.method.regions import Regions, find_regions
from otfcbm.method.subject import saliencies


@dataclass(frozen=True)
class Extractor:
    """All that turns a photo into its features, beyond the settings."""

    encoder: ImageEncoder | None  # None for text alone
    reads_parts: bool = False
    part_finder: PartFinder | None = None
    # From patches and regions to where each concept shows [B, K, named], for unannotated photos.
    locate: Callable[[Patches, Regions], Tensor] | None = None


def cached_encoder(settings: Settings) -> ImageEncoder:
    return CachedEncoder(image_encoder(settings.image_encoder, settings.eight_bit))


def encode_dataset(
    dataset: Dataset,
    settings: Settings,
    extractor: Extractor,
    *,
    for_training: bool = False,
    track: Track = untracked,
) -> Examples:
    """With `for_training`, training records get further regions and, if annotated, copies."""
    records, table = dataset.records, Table(len(dataset.records))
    indices = range(len(records))
    if not settings.has_regions:
        _add_summaries(table, dataset, settings, extractor.encoder, track)
        return Examples(dataset, table, indices)
    assert extractor.encoder is not None and dataset.concepts is not None
    stream = CropStream(
        records, extractor.encoder, settings, for_training and dataset.has_locations
    )
    for encoded in stream(indices, track, "Encoding"):
        varied = for_training and any(records[i].split == "train" for i in encoded.owners)
        seeds = range(settings.region_seeds if varied else 1)
        _add_regions(table, encoded, seeds, dataset.concepts.parts.shape[1], settings, extractor)
    return Examples(dataset, table, indices)


def _add_summaries(
    table: Table, dataset: Dataset, settings: Settings, encoder: ImageEncoder | None, track: Track
) -> None:
    if dataset.has_text:
        sentences = cached_texts(settings.sentence_encoder, shared_sentence_encoder)
    for indices in track(chunks(range(len(dataset.records)), CHUNK), "Encoding"):
        records, summaries = [dataset.records[index] for index in indices], []
        if encoder is not None:
            pixels = np.stack([crop_of(record, settings.side).pixels for record in records])
            summaries.append(encoder(pixels).cls)
        if dataset.has_text:
            summaries.append(sentences([record.text or "" for record in records]))
        table.append(indices, {"summary": torch.cat(summaries, 1)})


def _add_regions(
    table: Table,
    encoded: Encoded,
    seeds: Sequence[int],
    part_count: int,
    settings: Settings,
    extractor: Extractor,
) -> None:
    """Adds a row for each crop and K-means seed."""
    patches, crops, k = encoded.patches, encoded.crops, settings.regions
    seen = (encoded.images, patches.tokens, patches.attention)
    pixels = None
    if extractor.reads_parts:
        pixels = read_parts(extractor.part_finder, *seen, saliencies(*seen[1:]), patches.cls)
    covered = np.stack([np.isin(np.arange(part_count), crop.covered) for crop in crops])
    common = {
        "summary": patches.cls,
        "covered": torch.from_numpy(covered),
        "true_colours": torch.tensor([crop.true_colours for crop in crops]),
    }
    for seed in seeds:
        found = find_regions(*seen, k, settings.coherence, seed)
        if extractor.locate is None:
            marks = np.stack([crop.marks(encoded.grid, part_count) for crop in crops])
            holds = (one_hot(found.labels, k).float().mT @ torch.from_numpy(marks)).clamp_max(1)
        else:
            holds = extractor.locate(patches, found)
        own = {"regions": found.features, "background": found.background, "holds": holds}
        parts = vars(pixels.over(found.labels, k)) if pixels else {}
        table.append(encoded.owners, common | own | parts)
