"""Reading a pretrained model's folder: safetensors only, no code, and nothing left random."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from otfcbm.base.errors import InputError
from otfcbm.encoders.hub import loading

UNUSED_WEIGHTS = ("pooler.", "mask_token")


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each library raises whatever its parser meets.
        raise _unreadable(folder, f"{type(error).__name__}: {error}") from error


def read_json(folder: Path, name: str) -> dict[str, Any]:
    with reading(folder):
        return dict(json.loads((folder / name).read_bytes()))


def kind_of(folder: Path) -> str:
    """The model's type as transformers names it, or "timm"."""
    if not any(folder.glob("*.safetensors")):
        from otfcbm.encoders.download import no_safetensors

        raise no_safetensors(str(folder))
    config = read_json(folder, "config.json")
    return "timm" if "architecture" in config else str(config.get("model_type", "unknown"))


def read_network(folder: Path, class_name: str = "AutoModel", **options: Any) -> Any:
    """A transformers model in float32, whatever precision it was saved in."""
    kind_of(folder)  # For its clear errors.
    with loading(), reading(folder):
        import transformers

        network, report = getattr(transformers, class_name).from_pretrained(
            folder,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
            **options,
        )
    missing = [key for key in report["missing_keys"] if not any(u in key for u in UNUSED_WEIGHTS)]
    if missing:
        raise _unreadable(folder, f"it lacks {len(missing)} weights, such as {min(missing)}")
    return network


def read_tokenizer(folder: Path) -> Any:
    with loading(), reading(folder):
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # Without its files, transformers makes one that reads every word as unknown.
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
        raise _unreadable(folder, "its tokenizer's files are missing")
    return tokenizer


def _unreadable(folder: Path, cause: str) -> InputError:
    return InputError(
        f"Cannot read the encoder in '{folder}' ({' '.join(cause.split())[:200]}). Copy it again "
        f"or, if it came from the Hub, run `hf download --force-download` on it."
    )
