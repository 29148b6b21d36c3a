"""From a data set to all that the stages of training read."""

from dataclasses import dataclass, replace

from accelerate import Accelerator

from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track, untracked
from otfcbm.base.settings import NO_REGION_DEFAULTS, TEXT_LABEL_DEFAULTS, Settings
from otfcbm.data.checks import check_classes, checked, concept_notes
from otfcbm.data.records import Dataset
from otfcbm.features.crop_stream import CropStream
from otfcbm.features.encoding import Extractor, cached_encoder, encode_dataset
from otfcbm.features.examples import Examples, fitted_and_held_out
from otfcbm.features.locator import fit_locator
from otfcbm.features.model_labels import with_model_labels
from otfcbm.features.part_plan import plan_parts
from otfcbm.features.part_targets import part_examples
from otfcbm.features.pixel_labels import with_pixel_labels
from otfcbm.method.parts import PartFinder
from otfcbm.method.wiring import Wiring
from otfcbm.training.part_finder import fit_part_finder


@dataclass(frozen=True)
class Material:
    examples: Examples
    wiring: Wiring
    part_finder: PartFinder | None = None  # which the examples' features depend on


def suited(settings: Settings, dataset: Dataset) -> Settings:
    """The settings that this kind of data needs."""
    if dataset.has_text:  # Text has no regions, so it gets f-CBM's linear concept layer.
        settings = settings.changed({"scoring": "linear"})
    if not dataset.has_images and (dataset.class_concepts is None or dataset.model_labelled):
        settings = settings.with_defaults(TEXT_LABEL_DEFAULTS)
    if not settings.has_regions:
        settings = settings.with_defaults(NO_REGION_DEFAULTS)
    if settings.fine_tune_epochs and settings.has_regions:
        raise InputError('Fine-tuning is for models without regions. Set scoring = "linear".')
    return settings


def prepared(dataset: Dataset, settings: Settings, track: Track = untracked) -> Dataset:
    """The data set checked, and labelled by a model if it has no concept labels."""
    check_classes(dataset)
    dataset = checked(dataset, track)
    check_classes(dataset)
    if dataset.class_concepts is None:
        dataset = with_model_labels(dataset, settings, track)
    if settings.locations != "annotated" or not dataset.has_locations:
        dataset = dataset.without_locations()
    return dataset


def material_for(dataset: Dataset, settings: Settings, track: Track = untracked) -> Material:
    """Learn where parts are, then encode every record of a `prepared` data set."""
    encoder = cached_encoder(settings) if dataset.has_images else None
    _fill_cache_together(dataset, settings, Extractor(encoder), track)
    locator = finder = None
    if (
        encoder
        and settings.has_regions
        and settings.locations != "none"
        and not dataset.has_locations
    ):
        locator = fit_locator(dataset, settings, encoder, track)
    plan = plan_parts(dataset, settings, can_locate=locator is not None)
    if encoder and plan.learnt:
        stream = CropStream(dataset.records, encoder, settings, dataset.has_locations)
        fitted, _ = fitted_and_held_out(dataset, settings)
        if parts := part_examples(dataset, fitted, plan, stream, locator, track):
            finder = fit_part_finder(parts, settings.seed, track)
        else:
            raise InputError("No training photo has locations. Give some, or leave the file out.")
    extractor = Extractor(encoder, settings.reads_parts, finder, locator)
    examples = encode_dataset(dataset, settings, extractor, for_training=True, track=track)
    examples = with_pixel_labels(examples, plan.wiring)
    noted = examples.dataset.noted(*concept_notes(examples.dataset))
    return Material(replace(examples, dataset=noted), plan.wiring, finder)


def _fill_cache_together(
    dataset: Dataset, settings: Settings, extractor: Extractor, track: Track
) -> None:
    processes = Accelerator(mixed_precision="no")  # Unlike PartialState, it joins CPU processes.
    if processes.num_processes > 1:
        share = dataset.records[processes.process_index :: processes.num_processes]
        encode_dataset(replace(dataset, records=share), settings, extractor, track=track)
        processes.wait_for_everyone()
