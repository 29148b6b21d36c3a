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

from otfcbm.config import Config
from otfcbm.data.boxes import WHOLE, Box, checked_box, crop
from otfcbm.data.images import ImageSource, read_image
from otfcbm.encoders.cutout import Click, Cutout
from otfcbm.encoders.dino import PATCH_SIZE, Patches, shared_dino
from otfcbm.encoders.finder import find_subject
from otfcbm.encoders.hub import fetch, fingerprint
from otfcbm.encoders.sam import shared_sam
from otfcbm.encoders.sentence import shared_sentence_encoder
from otfcbm.errors import InputError
from otfcbm.explanation import Explanation
from otfcbm.layout import Layout, frozen
from otfcbm.method.network import Inputs, Network
from otfcbm.method.regions import find_regions
from otfcbm.method.statistics import Statistics
from otfcbm.names import Key, Lookup

MAX_TEXT_LENGTH = 100_000


@dataclass(eq=False, repr=False)
class Model:
    """Get one from `otfcbm.load`. Safe to share between threads."""

    config: Config
    network: Network
    statistics: Statistics

    def __post_init__(self) -> None:
        config = self.config
        self.name = config.name
        self.classes, self.class_keys = list(config.classes), list(config.class_keys)
        self.concepts, self.concept_keys = list(config.concepts), list(config.concept_keys)
        self.class_index = Lookup("class", self.classes, self.class_keys)
        self.concept_index = Lookup("concept", self.concepts, self.concept_keys)

    def __repr__(self) -> str:
        return f"<Model '{self.name}': {len(self.classes)} classes, {len(self.concepts)} concepts>"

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
        self._check_inputs(image, text)
        given = None if box is None else checked_box(box)
        photo = None if image is None else frozen(read_image(image))
        design, summaries = self.config.architecture, []
        if photo is not None:
            seen = given or self._default_box(photo)
            pixels = crop(photo, seen, (design.side, design.side))[None]
            patches = self.encode_pixels(pixels)
            summaries.append(patches.cls)
        if text is not None:
            summaries.append(self._encode_texts([text]))
        inputs = Inputs(torch.cat(summaries, 1))
        if self.has_regions:
            regions = find_regions(
                torch.tensor(pixels),
                patches.tokens,
                patches.attention,
                design.regions,
                design.coherence,
                seed,
            )
            inputs = Inputs(inputs.summary, regions.features, regions.background)

        found, layout = self.network.detect(inputs), None
        if self.network.grounding is not None and found.x is not None:
            readout = self.network.readout
            layout = Layout(
                self.network.grounding,
                seen,
                frozen(regions.labels.reshape(design.side // PATCH_SIZE, -1)),
                frozen(regions.background[0]),
                frozen(found.scores[0]),
                frozen(readout.squash(readout.region_logits(found.scores[0]))),
                found.x[0],
                self.network.condition(inputs.summary)[0],
            )
        unfamiliar = self.statistics.familiarity(inputs.summary) < self.statistics.familiar_from
        return Explanation(
            self, photo, text, layout, frozen(found.activations[0]), bool(unfamiliar)
        )

    def segment(
        self,
        image: ImageSource,
        *,
        clicks: Sequence[tuple[float, float, bool]] = (),
        sam_checkpoint: str | os.PathLike[str] | None = None,
    ) -> np.ndarray:
        """A bool mask of the subject, the size of `e.image`; empty if there is none.

        A click is (x, y, keep), in fractions of the image: it adds to the mask or cuts from it.
        """
        photo = read_image(image)
        sam = shared_sam(Path(sam_checkpoint) if sam_checkpoint else None)
        return Cutout(sam, photo, find_subject(photo)).mask([Click(*click) for click in clicks])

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
    def encode_pixels(self) -> Callable[[np.ndarray], Patches]:
        return shared_dino(self.verified("image_encoder"))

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

    def _default_box(self, photo: np.ndarray) -> Box:
        return (find_subject(photo) if self.config.finds_subject else None) or WHOLE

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
