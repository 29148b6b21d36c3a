"""The config of a network that has just been trained."""

from otfcbm.base.settings import Architecture, Settings
from otfcbm.data.classes import distinct_names
from otfcbm.data.records import Dataset
from otfcbm.encoders.hub import fetch, fingerprint, revision_of
from otfcbm.method.network import Network
from otfcbm.method.wiring import DETAIL, FOCUS, SUBJECT, Wiring
from otfcbm.model.config import Config

GIVEN_PART_WORDS = {SUBJECT: "overall look", FOCUS: "main features", DETAIL: "a detail"}


def config_for(dataset: Dataset, settings: Settings, network: Network) -> Config:
    concepts, grounding = dataset.concepts, network.grounding
    assert concepts is not None
    roles = ["image_encoder"] * dataset.has_images + ["sentence_encoder"] * dataset.has_text
    fetched = roles + ["text_encoder"] * settings.has_regions
    found_keys, found_names = _found(dataset, network.wiring)
    keys = (*concepts.keys, *found_keys)
    exclusive = zip(concepts.groups, concepts.exclusive, strict=False)
    return Config(
        name=dataset.name,
        architecture=settings.architecture,
        wiring=network.wiring,
        reads_images=dataset.has_images,
        reads_text=dataset.has_text,
        finds_subject=dataset.has_boxes,
        summary_width=len(network.standardise.mean),
        token_width=0 if grounding is None else grounding.token_width,
        text_width=0 if grounding is None else len(grounding.text_mean),
        fingerprints={role: fingerprint(fetch(getattr(settings, role))) for role in roles},
        revisions={role: r for role in fetched if (r := revision_of(getattr(settings, role)))},
        classes=dataset.classes,
        class_keys=dataset.class_keys,
        concepts=distinct_names(keys, [*concepts.names, *found_names]),
        concept_keys=keys,
        concept_groups=(*concepts.groups, *[""] * len(found_keys)),
        exclusive_groups=tuple(dict.fromkeys(group for group, is_so in exclusive if is_so)),
        model_labelled=dataset.model_labelled,
        credit=settings.credit or dataset.credit,
        recipe=settings.model_dump(exclude=set(Architecture.model_fields)),
        notes=dataset.notes,
    )


def _found(dataset: Dataset, wiring: Wiring) -> tuple[list[str], list[str]]:
    """Keys, and names that claim nothing but likeness: "bill like a Fish Crow's"."""
    keys, names = [], []
    for part in wiring.found_parts:
        word = GIVEN_PART_WORDS.get(part) or wiring.part_names[part]
        twin = f" {part}" * (wiring.part_names.count(word) > 1)
        for key, name in zip(dataset.class_keys, dataset.classes, strict=True):
            keys.append(f"found::{word}{twin}::{key}")
            names.append(f"{word} like {'an' if name[:1].lower() in 'aeiou' else 'a'} {name}'s")
    return keys, names
