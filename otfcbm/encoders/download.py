"""One revision of a Hub repository, whole, in the Hugging Face cache."""

import errno
import sys
from pathlib import Path

from huggingface_hub import HfApi, constants, errors, get_cached_repo_tree, snapshot_download

from otfcbm.base.errors import InputError

MODEL_FILES = ["*.json", "*.safetensors", "*.model", "*.txt"]  # Never pickles or code.


def snapshot(name: str, revision: str) -> Path:
    """The Hub is only contacted if a file is missing."""
    try:
        return _whole_snapshot(name, revision) or _download(name, revision)
    except InputError:
        raise
    except Exception as error:  # The Hub client and its HTTP library share no base class.
        raise InputError(_explained(error, name, revision)) from error


def no_safetensors(name: str) -> InputError:
    return InputError(
        f"'{name}' has no weights in safetensors, and other formats, such as .bin, can run code. "
        f"If you trust it, load it with its own library, save it to a folder as safetensors, and "
        f"name that folder."
    )


def _whole_snapshot(name: str, revision: str) -> Path | None:
    """Another program may have fetched only some files, and only the listing can tell."""
    try:
        get_cached_repo_tree(name, revision=revision)
        folder = snapshot_download(
            name, revision=revision, allow_patterns=MODEL_FILES, local_files_only=True
        )
    except (errors.CachedRepoTreeNotFoundError, errors.LocalEntryNotFoundError):
        return None
    return Path(str(folder))


def _download(name: str, revision: str) -> Path:
    # Asked first because `snapshot_download` would wait for ever on a Hub that does not answer.
    about = HfApi().model_info(name, revision=revision, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
    if not any(file.rfilename.endswith(".safetensors") for file in about.siblings or []):
        raise no_safetensors(name)
    print(f"Downloading {name} from huggingface.co (once).", file=sys.stderr)
    snapshot_download(name, revision=revision, allow_patterns=MODEL_FILES)
    # If the connection drops, that call returns whatever the cache happens to hold.
    if folder := _whole_snapshot(name, revision):
        return folder
    raise ConnectionError


def _explained(error: Exception, name: str, revision: str) -> str:
    match error:
        case errors.HFValidationError():
            return f"'{name}' is neither a folder nor a Hub id, such as owner/name."
        case errors.GatedRepoError():
            return (
                f"'{name}' is gated. Ask for access at https://huggingface.co/{name}, then run "
                f"`hf auth login` or set HF_TOKEN."
            )
        case errors.RepositoryNotFoundError():
            return (
                f"There is no folder or public Hub model '{name}'. Check the name. For a private "
                f"model, run `hf auth login` or set HF_TOKEN."
            )
        case errors.RevisionNotFoundError():
            return f"'{name}' has no revision '{revision}'. Name another, as {name}@REVISION."
        case OSError(errno=int(), filename=str()) | OSError(errno=errno.ENOSPC):
            return (
                f"Cannot keep '{name}' in '{constants.HF_HUB_CACHE}' ({error.strerror}). Make "
                f"room there, or set HF_HOME to a folder that can be written in."
            )
    return (
        f"Could not download '{name}' ({type(error).__name__}). Check the name and your "
        f"connection to huggingface.co, then try again. To work offline, run `hf download {name} "
        f"--revision {revision}` on another machine and copy its ~/.cache/huggingface here."
    )
