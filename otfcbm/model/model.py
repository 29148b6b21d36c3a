"""A trained concept bottleneck model."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import torch

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import WHOLE, Box, checked_box, crop
from otfcbm.data.images import ImageSource, read_image
from otfcbm.data.names import Key, Lookup
from otfcbm.encoders.cutout import Click, Cutout
from otfcbm.encoders.dino import PATCH_SIZE
from otfcbm.encoders.finder import Subject, box_of, find_subject
from otfcbm.encoders.hub import fetch, fingerprint
from otfcbm.encoders.image import ImageEncoder
from otfcbm.encoders.loading import image_encoder
from otfcbm.encoders.sam import shared_sam
from otfcbm.encoders.sentence import shared_sentence_encoder
from otfcbm.method.network import Inputs, Network
from otfcbm.method.regions import find_regions
from otfcbm.method.statistics import Statistics
from otfcbm.model.config import Config
from otfcbm.model.explanation import Explanation
from otfcbm.model.spatial import Spatial, frozen

MAX_TEXT_LENGTH = 100_000


@dataclass(frozen=True, eq=False)
class Prepared:
    photo: np.ndarray | None
    text: str | None
    box: Box
    subject: Subject | None = None


@dataclass(eq=False, repr=False)
class Model:
    """Get one from `otfcbm.load`. Safe to share between threads."""

    config: Config
    network: Network
    statistics: Statistics

    def __post_init__(self) -> None:
        config = self.config
        self.classes, self.class_keys = list(config.classes), list(config.class_keys)
        self.concepts, self.concept_keys = list(config.concepts), list(config.concept_keys)
        self.class_index = Lookup("class", self.classes, self.class_keys)
        self.concept_index = Lookup("concept", self.concepts, self.concept_keys)

    def __repr__(self) -> str:
        return f"<Model '{self.name}': {len(self.classes)} classes, {len(self.concepts)} concepts>"

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def has_regions(self) -> bool:
        return self.config.architecture.has_regions

    def explain(
        self,
        image: ImageSource | None = None,
        *,
        text: str | None = None,
        box: Sequence[float] | None = None,
        seed: int = 0,
    ) -> Explanation:
        """Explain an image (a path, bytes, a PIL image or an array), a text, or both.

        `box` is (x0, y0, x1, y1) in fractions of the upright image. Without one, a model that was
        trained on boxes finds the subject itself. Another `seed` gives other K-means regions.
        """
        return self.explain_batch([self.prepare(image, text=text, box=box)], seed)[0]

    def prepare(
        self,
        image: ImageSource | None = None,
        *,
        text: str | None = None,
        box: Sequence[float] | None = None,
    ) -> Prepared:
        """Check and decode one input for `explain_batch`, and find its subject."""
        self._check_inputs(image, text)
        given = None if box is None else checked_box(box)
        if image is None:
            return Prepared(None, text, WHOLE)
        photo = frozen(read_image(image))
        subject = None if given else self.subject_in(photo)
        return Prepared(photo, text, given or box_of(subject), subject)

    def explain_batch(self, batch: Sequence[Prepared], seed: int = 0) -> list[Explanation]:
        """Explain several inputs in one encoder pass."""
        if not batch:
            return []
        inputs, labels = self._encode(batch, seed)
        network, found = self.network, self.network.detect(inputs)
        layouts: list[Spatial | None] = [None] * len(batch)
        if network.grounding is not None:
            assert found.x is not None and labels is not None and inputs.background is not None
            evidence = network.readout.squash(network.readout.region_logits(found.scores))
            arrays = (labels, inputs.background, found.scores, evidence)
            condition = network.condition(inputs.summary)
            for i, one in enumerate(batch):
                regions, background, alignment, heat = (frozen(array[i]) for array in arrays)
                layouts[i] = Spatial(
                    network.grounding,
                    one.box,
                    one.subject,
                    regions,
                    background,
                    alignment,
                    heat,
                    found.x[i],
                    condition[i],
                )
        unfamiliar = self.statistics.is_unfamiliar(inputs.summary)
        return [
            Explanation(
                self,
                one.photo,
                one.text,
                layouts[i],
                frozen(found.activations[i]),
                bool(unfamiliar[i]),
            )
            for i, one in enumerate(batch)
        ]

    def segment(
        self,
        image: ImageSource,
        *,
        box: Sequence[float] | None = None,
        clicks: Sequence[tuple[float, float, bool]] = (),
        sam_checkpoint: str | os.PathLike[str] | None = None,
    ) -> np.ndarray:
        """A bool mask of the subject, the size of `e.image`; empty if there is none.

        `box` says where to look. A click is (x, y, keep), in fractions of the image: it adds to
        the mask or cuts from it.
        """
        if not all(
            len(click) == 3 and 0 <= min(click[:2]) <= max(click[:2]) <= 1 for click in clicks
        ):
            raise InputError("A click is (x, y, keep), with x and y as fractions from 0 to 1.")
        photo = read_image(image)
        sam = shared_sam(Path(sam_checkpoint) if sam_checkpoint else None)
        subject = find_subject(photo, WHOLE if box is None else checked_box(box))
        return Cutout(sam, photo, subject).mask([Click(*click) for click in clicks])

    def response(self, concept: Key, values: np.ndarray) -> np.ndarray:
        """[V, C]: a concept's KAN curves, what it adds to each class's logit at each value."""
        index = torch.tensor([self.concept_index(concept)])
        return self.network.head.curves(torch.tensor(values).float()[None], index)[0].numpy()

    def checked_edits(self, changes: Mapping[Any, float]) -> dict[int, float]:
        if not isinstance(changes, Mapping):
            raise InputError('Edits are a dict of concepts and values, as {"blue wing": 1.0}.')
        for key, value in changes.items():
            if not isinstance(value, Real | np.bool_) or not 0 <= float(value) <= 1:
                name = self.concepts[self.concept_index(key)]
                raise InputError(f"'{name}' cannot be set to {value!r}. Use a number from 0 to 1.")
        return {self.concept_index(key): float(value) for key, value in changes.items()}

    def group_of(self, concept: Key) -> list[int]:
        """A concept and its alternatives."""
        index, groups = self.concept_index(concept), self.config.concept_groups
        return [i for i, group in enumerate(groups) if i == index or group == groups[index] != ""]

    @cached_property
    def encode_pixels(self) -> ImageEncoder:
        return image_encoder(self.verified("image_encoder"))

    @cached_property
    def _encode_texts(self) -> Callable[[Sequence[str]], torch.Tensor]:
        return shared_sentence_encoder(self.verified("sentence_encoder"))

    def verified(self, role: str) -> str:
        """An encoder's id, once its weights prove to be those that the model was trained on."""
        encoder: str = getattr(self.config.architecture, role)
        if fingerprint(fetch(encoder)) != self.config.fingerprints.get(role):
            raise InputError(
                f"The weights of '{encoder}' are not those that the model '{self.name}' was "
                f"trained on. Restore that version of the encoder, or train the model again."
            )
        return encoder

    def subject_in(self, photo: np.ndarray) -> Subject | None:
        """None for a blank photo, and for a model that reads whole photos."""
        if not self.config.finds_subject:
            return None
        self.encode_pixels.load()  # First, or it would wait for the finder's one-off export.
        return find_subject(photo)

    def _encode(self, batch: Sequence[Prepared], seed: int) -> tuple[Inputs, torch.Tensor | None]:
        """The network's inputs and, for a model with regions, each patch's [B, rows, columns]."""
        design, summaries = self.config.architecture, []
        size = (design.side, design.side)
        if crops := [crop(one.photo, one.box, size) for one in batch if one.photo is not None]:
            pixels = np.stack(crops)
            patches = self.encode_pixels(pixels)
            summaries.append(patches.cls)
        if texts := [one.text for one in batch if one.text is not None]:
            summaries.append(self._encode_texts(texts))
        if not self.has_regions:
            return Inputs(torch.cat(summaries, 1)), None
        regions = find_regions(
            torch.from_numpy(pixels),
            patches.tokens,
            patches.attention,
            design.regions,
            design.coherence,
            seed,
        )
        labels = regions.labels.unflatten(1, (design.side // PATCH_SIZE, -1))
        return Inputs(patches.cls, regions.features, regions.background), labels

    def _check_inputs(self, image: ImageSource | None, text: str | None) -> None:
        if text is not None and not (isinstance(text, str) and text.strip()):
            raise InputError("The text is empty. Give a string with some words in it.")
        if text is not None and len(text) > MAX_TEXT_LENGTH:
            raise InputError(f"The text is over the limit of {MAX_TEXT_LENGTH:,} characters.")
        for kind, value, read in (
            ("an image", image, self.config.reads_images),
            ("a text", text, self.config.reads_text),
        ):
            if read and value is None:
                raise InputError(f"The model '{self.name}' needs {kind}. Give it one.")
            if value is not None and not read:
                raise InputError(f"The model '{self.name}' cannot read {kind}. Leave it out.")
