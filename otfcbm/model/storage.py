"""A model on disk: model.safetensors, config.json and a card. Loading one runs no code."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import nn

from otfcbm.base.errors import InputError
from otfcbm.base.files import atomic_file
from otfcbm.encoders.image import ImageEncoder
from otfcbm.method.network import Network
from otfcbm.method.statistics import Statistics
from otfcbm.model.card import model_card
from otfcbm.model.config import Config
from otfcbm.model.folder import CARD, CONFIG, WEIGHTS, damaged, locate_model, read_config
from otfcbm.model.model import Model

DIGESTS = "training_digests.txt"


def load_model(
    source: str | os.PathLike[str] = "birds", *, image_encoder: ImageEncoder | None = None
) -> Model:
    """Open a model.

    Args:
        source: A bundled model's name, a model's folder, or a Hub id.
        image_encoder: One to use in place of the encoder that the model names.

    Example:
        model = otfcbm.load("birds")
    """
    folder = locate_model(source)
    config = read_config(folder)
    try:
        content = (folder / WEIGHTS).read_bytes()
        if config.weights_digest not in ("", hashlib.sha256(content).hexdigest()):
            raise ValueError(f"{WEIGHTS} is not the file that was saved")
        weights, classes = load(content), len(config.classes)
        widths = (config.summary_width, config.text_width)
        with torch.device("meta"):  # Nothing is allocated on the config's word alone.
            network = Network(
                config.architecture, *widths, config.wiring, classes, config.token_width
            )
            statistics = Statistics(len(config.concepts), classes, config.summary_width)
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise ValueError("some weights are not numbers")
        modules = _modules(network, statistics)
        modules.load_state_dict({name: x.float() for name, x in weights.items()}, assign=True)
        if not config.weights_digest and statistics.is_wiped():
            raise ValueError(f"the end of {WEIGHTS} is zeros")
        digests = folder / DIGESTS
        trained_on = tuple(digests.read_text("ascii").split()) if digests.exists() else None
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise damaged(folder, str(error)) from error
    modules.eval().requires_grad_(False)
    config = _with_encoders_in(config, folder.resolve())
    return Model(config, network, statistics, trained_on, image_encoder)


def save_model(
    model: Model, folder: str | os.PathLike[str], extras: Mapping[str, str] | None = None
) -> None:
    """Write a model, whole or not at all.

    Args:
        model: The model.
        folder: A new or empty folder.
        extras: Further text files, by name.

    Example:
        otfcbm.save(model, "my-model")
    """
    if not isinstance(model, Model) or not isinstance(folder, str | os.PathLike):
        raise InputError("Give a model, and then the folder to save it in.")
    target = Path(folder).resolve()
    check_vacant(target)
    state = _modules(model.network, model.statistics).state_dict()
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
    try:
        scratch.mkdir(parents=True)
        content = save({name: x.contiguous() for name, x in state.items()})
        (scratch / WEIGHTS).write_bytes(content)
        if model.trained_on is not None:
            (scratch / DIGESTS).write_text("\n".join(model.trained_on), "ascii")
        for name, text in (extras or {}).items():
            (scratch / name).write_text(text, encoding="utf-8")
        for role in model.config.own_encoders:
            shutil.copytree(model.verified(role), scratch / role)
        digest = hashlib.sha256(content).hexdigest()
        save_config(model.config.model_copy(update={"weights_digest": digest}), scratch)
        if target.exists():
            target.rmdir()
        scratch.rename(target)
    except OSError as error:
        raise InputError(f"Cannot write the model to '{folder}': {error.strerror}.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def save_config(config: Config, folder: Path) -> None:
    """Write the config and the card made from it."""
    config = _with_encoders_in(config, Path())
    for name, text in ((CONFIG, config.model_dump_json(indent=1)), (CARD, model_card(config))):
        with atomic_file(folder / name) as scratch:
            scratch.write_text(text.rstrip() + "\n", encoding="utf-8")


def check_vacant(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"'{folder}' already exists, and a model never overwrites anything. Choose another "
            f"folder, or delete that one."
        )


def _modules(network: Network, statistics: Statistics) -> nn.Module:
    return nn.ModuleDict({"network": network, "statistics": statistics})


def _with_encoders_in(config: Config, folder: Path) -> Config:
    paths: dict[str, str] = {role: str(folder / role) for role in config.own_encoders}
    return config.model_copy(update={"architecture": config.architecture.model_copy(update=paths)})
