"""What a job knows of the types where it has no single cells."""

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from . import _core
from ._objects import as_frame

ProfileTable: TypeAlias = pd.DataFrame | str | os.PathLike[str]
MarkerTable: TypeAlias = Mapping[str, Iterable[str]] | pd.DataFrame | str | os.PathLike[str]


def _as_text(values: Iterable[Any]) -> list[str]:
    return ["" if pd.isna(value) else str(value) for value in values]


def _to_profiles(table: ProfileTable) -> _core.Profiles:
    if isinstance(table, str | os.PathLike):
        return _core.read_profiles(table)
    frame = as_frame(table)
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"profiles is a {type(table).__name__}, and must be a DataFrame of genes by types, or its path")
    means = frame.select_dtypes("number")
    names = [frame.index, *(column for _, column in frame.select_dtypes(exclude="number").items())]
    values = np.ascontiguousarray(means.to_numpy(np.float64, na_value=np.nan))
    return _core.Profiles("profiles", [_as_text(column) for column in names], _as_text(means.columns), values)


def _to_markers(table: MarkerTable) -> _core.Markers:
    if isinstance(table, str | os.PathLike):
        return _core.read_markers(table)
    if isinstance(table, Mapping):
        lists = {name: [genes] if isinstance(genes, str) else list(genes) for name, genes in table.items()}
        frame = pd.Series(lists, dtype=object).explode().rename_axis("cell_type").reset_index(name="gene")
    else:
        frame = as_frame(table)
    if not {"cell_type", "gene"} <= set(getattr(frame, "columns", ())):
        raise _core.InputError("markers must be a dict of each type's genes, or have the columns cell_type and gene")
    return _core.Markers("markers", list(zip(_as_text(frame["cell_type"]), _as_text(frame["gene"]), strict=True)))


def choose_guide(
    reference: object, profiles: ProfileTable | None, markers: MarkerTable | None = None, types: int | None = None
) -> _core.Profiles | _core.Markers | int | None:
    """None if there is a reference."""
    given = sum(source is not None for source in (reference, profiles, markers, types))
    if given != 1:
        raise _core.InputError(
            f"give {'only ' if given else ''}one of reference (labelled single cells), profiles (each type's mean "
            "counts) and, to deconvolve, markers (each type's genes) or types (only their number)"
        )
    if profiles is not None:
        return _to_profiles(profiles)
    if markers is not None:
        return _to_markers(markers)
    return None if types is None else operator.index(types)
