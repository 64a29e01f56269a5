"""Which cell types each spot of a tissue holds, and what each type expresses under each condition.

Start with `deconvolve`, and look at the result with `pl`'s plots and `report`. `atlas` compares a study's conditions,
and `dsection` does that for bulk samples. `pool` adds up transcripts or spots in squares.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from ._core import InputError, version
from ._deconvolve import Model, deconvolve, load_model
from ._expression import BulkResult, StudyResult, atlas, dsection
from ._pool import pool
from ._report import report
from ._running import SpotwiseWarning
from ._store import to_obs

if TYPE_CHECKING:
    from . import pl

__version__ = version()
__all__ = [
    "BulkResult",
    "InputError",
    "Model",
    "SpotwiseWarning",
    "StudyResult",
    "atlas",
    "deconvolve",
    "dsection",
    "load_model",
    "pl",
    "pool",
    "report",
    "to_obs",
]


def __getattr__(name: str) -> ModuleType:
    """matplotlib takes a while to load, so `pl` waits until it is used."""
    if name != "pl":
        raise AttributeError(f"module 'spotwise' has no attribute '{name}'")
    return importlib.import_module(".pl", __name__)
