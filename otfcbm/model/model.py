"""A trained concept bottleneck model."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import WHOLE, Box, checked_box, crop
from otfcbm.data.images import ImageSource, read_image
from otfcbm.data.text import MAX_TEXT_LENGTH
from otfcbm.encoders.cutout import Cutout, checked_clicks
from otfcbm.encoders.finder import Subject, box_of, find_subject, is_blank
from otfcbm.encoders.hub import fetch, fingerprint
from otfcbm.encoders.image import ImageEncoder
from otfcbm.encoders.loading import image_encoder
from otfcbm.encoders.sam import shared_sam
from otfcbm.encoders.sentence import shared_sentence_encoder
from otfcbm.method.network import Inputs
from otfcbm.method.part_readings import read_parts
from otfcbm.method.regions import find_regions
from otfcbm.method.subject import saliencies
from otfcbm.model.explanation import Explainer, Explanation
from otfcbm.model.spatial import Spatial, frozen
from otfcbm.model.table import listed

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Prepared:
    photo: np.ndarray | None
    text: str | None
    box: Box
    subject: Subject | None = None


@dataclass(eq=False, repr=False)
class Model(Explainer):
    """Get one from `otfcbm.load` or `otfcbm.train`. Safe to share between threads."""

    image_encoder: ImageEncoder | None = None  # in place of the one that the config names

    def explain(
        self,
        image: ImageSource | None = None,
        *,
        text: str | None = None,
        box: Sequence[float] | None = None,
        seed: int = 0,
    ) -> Explanation:
        """Explain an image, a text, or both.

        Args:
            image: A path, bytes, a PIL image or an array.
            text: For a model that reads text.
            box: (x0, y0, x1, y1), in fractions of the upright image. Without one, a model that
                was trained on boxes finds the subject itself.
            seed: Another gives other K-means regions.

        Example:
            e = model.explain("photo.jpg")
            print(e.prediction, e.activations[model.named])
        """
        return self.explain_batch([self.prepare(image, text=text, box=box)], seed)[0]

    def prepare(
        self,
        image: ImageSource | None = None,
        *,
        text: str | None = None,
        box: Sequence[float] | None = None,
    ) -> Prepared:
        """Check and decode one input for `explain_batch`, and find its subject.

        Args:
            image: As for `explain`.
            text: Likewise.
            box: Likewise.

        Example:
            model.explain_batch([model.prepare(photo) for photo in photos])
        """
        self._check_inputs(image, text)
        given = None if box is None else checked_box(box)
        if image is None:
            return Prepared(None, text, WHOLE)
        photo = frozen(read_image(image))
        subject = None if given else self.subject_in(photo)
        return Prepared(photo, text, given or box_of(subject), subject)

    def explain_batch(self, batch: Sequence[Prepared], seed: int = 0) -> list[Explanation]:
        """Explain several inputs in one encoder pass.

        Args:
            batch: What `prepare` gave for each.
            seed: As for `explain`.

        Example:
            first, second = model.explain_batch([model.prepare(photo) for photo in photos])
        """
        if not isinstance(batch, Sequence) or not all(isinstance(x, Prepared) for x in batch):
            raise InputError("A batch is a list of what `model.prepare` gives.")
        if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
            raise InputError(f"The seed must be a whole number from 0 up, not {seed!r}.")
        if not batch:
            return []
        inputs, grids = self._encode(batch, int(seed))
        network, found = self.network, self.network.detect(inputs)
        layouts: list[Spatial | None] = [None] * len(batch)
        if network.grounding is not None:
            assert found.x is not None and inputs.background is not None
            evidence = network.readout.squash(network.readout.region_logits(found.scores))
            arrays = (grids[0], inputs.background, found.scores, evidence, grids[1])
            condition = network.condition(inputs.summary)
            for i, one in enumerate(batch):
                regions, background, alignment, heat, salient = (frozen(a[i]) for a in arrays)
                layouts[i] = Spatial(
                    network.grounding,
                    one.box,
                    one.subject,
                    regions,
                    background,
                    alignment,
                    heat,
                    salient,
                    found.x[i],
                    condition[i],
                )
        unfamiliar = self.statistics.is_unfamiliar(inputs.summary, found.activations)
        explanations = []
        for i, one in enumerate(batch):
            blank = one.text is None and one.photo is not None and is_blank(one.photo, one.box)
            seen = (one.photo, one.text, layouts[i], frozen(found.activations[i]))
            explanations.append(Explanation(self, *seen, blank or bool(unfamiliar[i]), blank))
        return explanations

    def table(self, images_or_data: Any) -> "pd.DataFrame":
        """Explain many inputs.

        Args:
            images_or_data: A list of images, a folder of them, or whatever `otfcbm.train` reads.

        Returns:
            A row an input: `image`; `label` and `split` if the data have them; `prediction`,
            `probability` and `unfamiliar`; `error`, for an input that could not be read; and
            then each concept's activation.

        Example:
            model.table("photos/").sort_values("blue wing")
        """
        import pandas as pd

        reads, rows, activations = self.config, [], []
        for row, given in listed(images_or_data):
            image, text = given["image"] if reads.reads_images else None, given.get("text")
            try:
                e = self.explain(
                    image, text=text if reads.reads_text else None, box=given.get("box")
                )
            except InputError as error:
                self.load_encoders()  # Raises it again if it was no fault of this input's.
                rows.append(
                    row
                    | dict.fromkeys(("prediction", "probability", "unfamiliar"))
                    | {"error": str(error)}
                )
                activations.append(np.full(len(self.concepts), np.nan))
                continue
            verdict = {"prediction": e.prediction, "probability": e.probabilities.max()}
            rows.append(row | verdict | {"unfamiliar": e.unfamiliar, "error": ""})
            activations.append(e.activations)
        facts = pd.DataFrame(rows)
        names = [f"{name} (concept)" if name in facts else name for name in self.concepts]
        return facts.join(pd.DataFrame(activations, columns=names))

    def segment(
        self,
        image: ImageSource,
        *,
        box: Sequence[float] | None = None,
        clicks: Sequence[tuple[float, float, bool]] = (),
        sam_checkpoint: str | os.PathLike[str] | None = None,
    ) -> np.ndarray:
        """Find the subject's outline with SAM.

        Args:
            image: As for `explain`.
            box: Where to look.
            clicks: Each (x, y, keep), in fractions of the image, adds to the mask or cuts from it.
            sam_checkpoint: One of Meta's original SAM files, in place of SAM 2.1 tiny.

        Returns:
            A bool mask the size of `e.image`; empty if there is no subject.

        Example:
            blurred = otfcbm.swap_background(e.image, model.segment(e.image), "blur")
        """
        clicks = checked_clicks(clicks)
        photo = read_image(image)
        sam = shared_sam(Path(sam_checkpoint) if sam_checkpoint else None)
        subject = find_subject(photo, WHOLE if box is None else checked_box(box))
        return Cutout(sam, photo, subject).mask(clicks)

    @cached_property
    def encode_pixels(self) -> ImageEncoder:
        eight_bit = self.config.architecture.eight_bit
        return self.image_encoder or image_encoder(self.verified("image_encoder"), eight_bit)

    @cached_property
    def _encode_texts(self) -> Callable[[Sequence[str]], torch.Tensor]:
        return shared_sentence_encoder(self.verified("sentence_encoder"))

    def load_encoders(self) -> None:
        if self.config.reads_images:
            self.encode_pixels.load()
        if self.config.reads_text:
            _ = self._encode_texts

    def verified(self, role: str) -> str:
        """An encoder's id, once its weights prove to be those that the model was trained on."""
        encoder = self.config.encoder_id(role)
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

    def _encode(self, batch: Sequence[Prepared], seed: int) -> tuple[Inputs, list[torch.Tensor]]:
        """The network's inputs and, if it has regions, each patch's region and saliency."""
        design, summaries = self.config.architecture, []
        size = (design.side, design.side)
        if crops := [crop(one.photo, one.box, size) for one in batch if one.photo is not None]:
            pixels = np.stack(crops)
            patches = self.encode_pixels(pixels)
            summaries.append(patches.cls)
        if texts := [one.text for one in batch if one.text is not None]:
            summaries.append(self._encode_texts(texts))
        if not self.has_regions:
            return Inputs(torch.cat(summaries, 1)), []
        seen = (torch.from_numpy(pixels), patches.tokens, patches.attention)
        regions = find_regions(*seen, design.regions, design.coherence, seed)
        salient, parts = saliencies(*seen[1:]), None
        if self.config.wiring.part_names:
            readings = read_parts(self.network.part_finder, *seen, salient, patches.cls)
            parts = readings.over(regions.labels, design.regions)
        grids = [x.unflatten(1, (math.isqrt(x.shape[1]), -1)) for x in (regions.labels, salient)]
        return Inputs(patches.cls, regions.features, regions.background, parts), grids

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
