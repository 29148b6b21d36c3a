"""A data set's test split, as a model sees it."""

from dataclasses import replace

from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track
from otfcbm.base.settings import Settings
from otfcbm.data.checks import unseen, without_unreadable
from otfcbm.data.copies import without_copies
from otfcbm.data.images import read_image
from otfcbm.data.records import Concepts, Dataset
from otfcbm.data.splits import with_seeded_split
from otfcbm.encoders.finder import box_of
from otfcbm.features.cache import CachedEncoder
from otfcbm.features.encoding import Extractor, encode_dataset
from otfcbm.features.examples import Examples
from otfcbm.model.model import Model


def as_split_for(model: Model, dataset: Dataset) -> Dataset:
    """A model that kept no record of its training photos gets the split that it was trained on."""
    return with_seeded_split(dataset) if model.trained_on is None else dataset


def held_out_data(model: Model, dataset: Dataset, track: Track) -> Dataset:
    """The readable test records that the model has not learnt from, numbered as it numbers them."""
    dataset = as_split_for(model, dataset)
    if model.trained_on is None:  # Only the data can then say what was trained on.
        dataset = without_copies(without_unreadable(dataset, track))
    tested = without_unreadable(replace(dataset, records=dataset.part("test")), track)
    tested = unseen(tested, model.trained_on or ())
    if not tested.records:
        raise InputError(
            f"'{dataset.name}' has no test examples that '{model.name}' has not learnt from."
        )
    return aligned(model, tested)


def encoded_for(model: Model, dataset: Dataset, track: Track) -> Examples:
    """Every record of an `aligned` data set."""
    if model.config.finds_subject and not dataset.has_boxes:
        records = [
            replace(record, box=box_of(model.subject_in(read_image(record.image))))
            for record in track(dataset.records, "Finding subjects")
            if record.image is not None
        ]
        dataset = replace(dataset, records=records, boxes_are_found=True)
    return encode_dataset(dataset, settings_of(model), extractor_of(model), track=track)


def extractor_of(model: Model) -> Extractor:
    encoder = CachedEncoder(model.encode_pixels) if model.config.reads_images else None
    return Extractor(encoder, bool(model.config.wiring.part_names), model.network.part_finder)


def settings_of(model: Model) -> Settings:
    """The settings that trained a model, once its encoders prove unchanged."""
    config = model.config
    encoders = {role: config.encoder_id(role) for role in config.revisions}
    encoders |= {role: model.verified(role) for role in config.fingerprints}
    return Settings().changed(config.recipe | config.architecture.model_dump() | encoders)


def has_concept_labels(model: Model, dataset: Dataset) -> bool:
    if dataset.concepts is None or dataset.class_concepts is None:
        return False
    return set(model.concept_keys[: model.named.sum()]) <= set(dataset.concepts.keys)


def aligned(model: Model, dataset: Dataset) -> Dataset:
    """The data set with its classes and concepts numbered as the model numbers them."""
    config = model.config
    if (config.reads_images and not dataset.has_images) or (
        config.reads_text and not dataset.has_text
    ):
        raise InputError(f"'{dataset.name}' lacks the images or text that '{model.name}' reads.")
    labels = [model.class_index(key) for key in dataset.class_keys]
    named = config.wiring.named_count
    keys, shares = model.concept_keys[:named], model.statistics.shares[:, :named].numpy().copy()
    if has_concept_labels(model, dataset):
        assert dataset.concepts is not None
        dataset = dataset.with_concepts([dataset.concepts.keys.index(k) for k in keys])
        shares[labels] = dataset.class_concepts
    else:
        concepts = Concepts.plain(keys, model.concepts[:named])
        dataset = replace(dataset.without_concepts(), concepts=concepts)
    records = [
        replace(
            record,
            label=labels[record.label],
            image=record.image if config.reads_images else None,
            text=record.text if config.reads_text else None,
        )
        for record in dataset.records
    ]
    return replace(
        dataset,
        records=records,
        classes=config.classes,
        class_keys=config.class_keys,
        class_concepts=shares,
    )
