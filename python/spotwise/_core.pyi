import enum
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from ._objects import Factor, Source, Table, Transcripts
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

class Kind(enum.Enum):
    BY_TYPE = 0
    NUMBER = 1
    CATEGORY = 2
    OF_TYPES = 3
    BETWEEN_TYPES = 4

class Output:
    name: str
    kind: Kind
    mapped: bool
    part: str

class Model:
    @property
    def types(self) -> list[str]: ...
    @property
    def genes(self) -> list[str]: ...
    def save(self, file: str | os.PathLike[str], /) -> None: ...

class Results(TypedDict):
    model: Model | None
    types: list[str]
    groups: list[str]
    outputs: dict[tuple[str, str], Any]
    facts: dict[str, Any]
    split: tuple[list[str], list[tuple[_Floats, NDArray[np.int32], NDArray[np.int64]]]]
    tables: dict[str, list[tuple[str, Factor | NDArray[Any]]]]
    found_positions: list[list[NDArray[np.float64]]]
    design: str
    fit_views: str
    expression_views: str
    colocation_views: str

class Pooled(TypedDict):
    counts: tuple[_Floats, NDArray[np.int32], NDArray[np.int64]]
    names: list[str]
    positions: list[NDArray[np.float64]]
    slices: Factor
    genes: list[list[str]]
    matrix: str
    columns: list[str]
    input_rows: NDArray[np.int64]

class Profiles:
    def __init__(
        self, source: str, genes: list[list[str]], types: list[str], means: NDArray[np.float64], /
    ) -> None: ...

class Markers:
    def __init__(self, source: str, pairs: list[tuple[str, str]], /) -> None: ...

def read_profiles(file: str | os.PathLike[str], /) -> Profiles: ...
def read_markers(file: str | os.PathLike[str], /) -> Markers: ...
def version() -> str: ...
def reword(message: str, /) -> str: ...
def known_outputs() -> list[Output]: ...
def load_model(file: str | os.PathLike[str], /) -> Model: ...
def run_objects(
    watcher: Watcher,
    tissue: Sequence[Source],
    reference: Source | None,
    model: Model | None,
    options: Mapping[str, str],
    study_keys: Sequence[str] | None,
    proportions: tuple[list[str], _Floats] | None,
    type_groups: Mapping[str, str],
    split_counts: bool = False,
    guide: Profiles | Markers | int | None = None,
) -> Results: ...
def find_position_key(members: Sequence[str], obs_columns: Sequence[str], /) -> str: ...
def find_axes(columns: Sequence[str], /) -> list[int]: ...
def choose_axes(where: str, columns: Sequence[str], /) -> list[int]: ...
def run_bulk(
    watcher: Watcher, expression: _BulkTable, prior: _BulkTable, options: Mapping[str, str], samples: Table | None
) -> Results: ...
def pool(
    watcher: Watcher,
    source: Source | Transcripts | os.PathLike[str],
    size: float,
    slice_key: str,
    sample_key: str,
    layer: str,
    /,
) -> Pooled: ...
def render(watcher: Watcher, spots: Sequence[object] | None, views: Sequence[str], warnings: list[str]) -> str: ...
