"""See why an image classifier decided as it did.

Names are imported on first use, so that `import otfcbm` does not wait for PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from otfcbm.base.errors import InputError

if TYPE_CHECKING:
    from otfcbm.data.backgrounds import swap_background
    from otfcbm.model.explanation import Explanation
    from otfcbm.model.model import Model
    from otfcbm.model.storage import load_model as load
    from otfcbm.model.storage import save_model as save
    from otfcbm.workflows.evaluate import evaluate
    from otfcbm.workflows.train import train

__all__ = [
    "Explanation",
    "InputError",
    "Model",
    "evaluate",
    "load",
    "save",
    "swap_background",
    "train",
]

_HOMES = {
    "Explanation": ("model.explanation", "Explanation"),
    "Model": ("model.model", "Model"),
    "evaluate": ("workflows.evaluate", "evaluate"),
    "train": ("workflows.train", "train"),
    "load": ("model.storage", "load_model"),
    "save": ("model.storage", "save_model"),
    "swap_background": ("data.backgrounds", "swap_background"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'otfcbm' has no attribute '{name}'")
    module, attribute = _HOMES[name]
    return getattr(import_module(f"otfcbm.{module}"), attribute)
