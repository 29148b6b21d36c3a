"""Concept names as directions in a contrastive model's space."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from otfcbm.base.settings import Settings
from otfcbm.data.concept_files import general_concepts
from otfcbm.encoders.siglip import PhraseEncoder
from otfcbm.features.cache import cached_texts

REFERENCE_EVERY = 6
SIBLING_CONTRAST = 0.5


class Prompts:
    """Each method gives [M, T] for the M names, unless it says otherwise."""

    def __init__(self, names: Sequence[str], settings: Settings) -> None:
        self._names, self._subject = names, settings.subject
        self._embed = cached_texts(settings.text_encoder, PhraseEncoder)
        # In English a phrase ends with the thing that it is about: "blue wing", "pointed ears".
        self._nouns = [name.split()[-1].lower() for name in names]

    def distinctive(self) -> Tensor:
        """What sets each concept apart from the rest of the list."""
        return self._centred(self._names, on=self._names)

    def contrasted(self) -> Tensor:
        """The same, with less of what "blue wing" shares with "brown wing"."""
        directions = self.distinctive()
        nouns = list(dict.fromkeys(self._nouns))
        groups = torch.tensor([nouns.index(noun) for noun in self._nouns])
        sizes = groups.bincount()[groups, None]
        sums = torch.zeros(len(nouns), directions.shape[1]).index_add_(0, groups, directions)
        return directions - SIBLING_CONTRAST * (sizes > 1) * sums[groups] / sizes

    def with_references(self) -> Tensor:
        """[M + R, T]: the names, then R everyday phrases, all measured from the latter's mean."""
        references = general_concepts()[::REFERENCE_EVERY]
        return self._centred([*self._names, *references], on=references)

    def places(self) -> Tensor:
        """Where each concept shows: its phrase and, as much again, the part that it names."""
        whole = self._embed(self._sentences(self._names))
        part = self._embed([f"the {noun} of {self._subject}" for noun in self._nouns])
        return normalize(whole - whole.mean(0)) + normalize(part - part.mean(0), eps=1e-3)

    def parts(self) -> Tensor:
        """Where each name shows as a part of the subject, measured from everyday phrases."""
        references = [name.split()[-1] for name in general_concepts()[::REFERENCE_EVERY]]
        named, everyday = (
            self._embed([f"the {thing} of {self._subject}" for thing in things])
            for things in (self._names, references)
        )
        return normalize(named - everyday.mean(0))

    def _centred(self, names: Sequence[str], on: Sequence[str]) -> Tensor:
        directions = [
            normalize(self._embed(wording(names)) - self._embed(wording(on)).mean(0))
            for wording in (list, self._sentences)
        ]
        return torch.stack(directions).mean(0)

    def _sentences(self, names: Sequence[str]) -> list[str]:
        return [f"a photo of {self._subject} with {name}." for name in names]
