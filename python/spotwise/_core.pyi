import enum
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from ._objects import Factor, Source
from ._running import Watcher

_Floats: TypeAlias = NDArray[np.float32]
_BulkTable: TypeAlias = tuple[list[str], list[str], NDArray[np.float64]]

class InputError(ValueError): ...

class EventKind(enum.Enum):
    STAGE_BEGINS = 0
    PROGRESS = 1
    STAGE_ENDS = 2
    NOTE = 3
    WARNING = 4

class Model:
    @property
    def types(self) -> list[str]: ...
    @property
    def genes(self) -> list[str]: ...
    def save(self, file: str | os.PathLike[str], /) -> None: ...

class Results(TypedDict):
    model: Model | None
    types: list[str]
    fractions: _Floats
    layers: dict[str, _Floats]
    total_counts: _Floats
    misfit: _Floats
    slices: Factor
    tables: dict[str, list[tuple[str, Factor | NDArray[Any]]]]
    fit_views: str
    expression_views: str

def version() -> str: ...
def load_model(file: str | os.PathLike[str], /) -> Model: ...
def run_objects(
    watcher: Watcher,
    tissue: Sequence[Source],
    reference: Source | None,
    model: Model | None,
    options: Mapping[str, str],
    study_keys: Sequence[str] | None,
    proportions: tuple[list[str], _Floats] | None,
) -> Results: ...
def run_bulk(watcher: Watcher, expression: _BulkTable, prior: _BulkTable, options: Mapping[str, str], /) -> Results: ...
def render(
    watcher: Watcher, spots: Mapping[str, object] | None, fit_views: str, expression_views: str, warnings: list[str]
) -> str: ...
