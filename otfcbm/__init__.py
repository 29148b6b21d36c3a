"""See why an image classifier decided as it did.

Names are imported on first use, so that `import otfcbm` does not wait for PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from otfcbm.errors import InputError

if TYPE_CHECKING:
    from otfcbm.data.backgrounds import swap_background
    from otfcbm.explanation import Explanation
    from otfcbm.model import Model
    from otfcbm.storage import load_model as load
    from otfcbm.storage import save_model as save

__all__ = ["Explanation", "InputError", "Model", "load", "save", "swap_background"]

_HOMES = {
    "Explanation": ("explanation", "Explanation"),
    "Model": ("model", "Model"),
    "load": ("storage", "load_model"),
    "save": ("storage", "save_model"),
    "swap_background": ("data.backgrounds", "swap_background"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'otfcbm' has no attribute '{name}'")
    module, attribute = _HOMES[name]
    return getattr(import_module(f"otfcbm.{module}"), attribute)
