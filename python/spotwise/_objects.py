"""AnnData objects as the compiled code reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from ._core import InputError, choose_axes, find_axes, find_position_key
from ._shapes import centres_of_shapes

Factor: TypeAlias = tuple[list[str], NDArray[np.int32]]


class HasTables(Protocol):
    """A SpatialData."""

    @property
    def tables(self) -> Mapping[str, AnnData]: ...


Tissue: TypeAlias = AnnData | HasTables
Tissues: TypeAlias = Tissue | Mapping[str, Tissue] | Sequence[Tissue]


def table_of(data: object, role: str) -> AnnData:
    if isinstance(data, AnnData):
        return data
    tables = getattr(data, "tables", None)
    if tables is None:
        raise TypeError(f"{role} is a {type(data).__name__}, and must be an AnnData or a SpatialData")
    if len(tables) != 1:
        raise InputError(
            f"{role} has the tables {list(tables)}; give one of them. If only the shapes have its positions, give "
            f"SpatialData(shapes=dict({role}.shapes), tables={{NAME: {role}[NAME]}})"
        )
    return next(iter(tables.values()))


def as_frame(data: Any) -> Any:
    """A data frame of dask, Polars or Arrow as one of pandas, and anything else as it is."""
    for load in ("compute", "to_pandas") if hasattr(type(data), "columns") else ():
        if hasattr(type(data), load):
            data = getattr(data, load)()
    return data


def name_tissues(tissue: object) -> dict[str, object]:
    if isinstance(tissue, Mapping):
        return {str(name): given for name, given in tissue.items()}
    if isinstance(tissue, list | tuple):
        return {f"tissue{n}": given for n, given in enumerate(tissue, 1)}
    return {"tissue": tissue}


def to_factor(values: "pd.Series[Any]") -> Factor:
    """A missing value is the empty text, and a whole number has no decimals, as when the command reads a file."""
    column = pd.Categorical(values)
    levels = [str(level).removesuffix(".0") if isinstance(level, float) else str(level) for level in column.categories]
    codes = column.codes.astype(np.int32)
    codes[codes < 0] = len(levels)
    return [*levels, ""], codes


def name_groups(type_groups: Mapping[str, str] | None) -> dict[str, str]:
    pairs = () if type_groups is None else type_groups.items()
    return {str(name): "" if pd.isna(group) else str(group) for name, group in pairs}


def _position_key(data: AnnData) -> str:
    return find_position_key(list(data.obsm), [str(column) for column in data.obs.columns])


def positions_of(data: AnnData, name: str, rows: slice = slice(None)) -> list[NDArray[np.float64]]:
    """x, y and perhaps z, from where the command would take them; or nothing."""
    key = _position_key(data)
    if not key:
        axes = find_axes([str(column) for column in data.obs.columns])
        return [data.obs.iloc[rows, axis].to_numpy(np.float64, na_value=np.nan) for axis in axes]
    stored = data.obsm[key]
    if stored.ndim != 2 or stored.shape[1] < 2:
        raise InputError(f"{name}: obsm/{key} has the shape {stored.shape}; it needs x and y for {data.n_obs} spots")
    if isinstance(stored, pd.DataFrame):
        axes = choose_axes(f"{name}: obsm/{key}", [str(column) for column in stored.columns])
        part = stored.iloc[rows, axes].to_numpy(np.float64, na_value=np.nan)
    else:
        part = np.asarray(stored[rows, :3], np.float64)
    return list(np.ascontiguousarray(part.T))


class Table:
    """obs, var or a table of transcripts."""

    def __init__(self, where: str, frame: pd.DataFrame) -> None:
        self.where = where
        self._frame = frame
        self._places = {str(name): place for place, name in enumerate(frame.columns)}
        self.columns = sorted(self._places)

    def names(self, begin: int, end: int | None) -> list[str]:
        return [str(name) for name in self._frame.index[begin:end].tolist()]  # Arrow's text is slow one by one

    def holds_names(self, column: str) -> bool:
        return not pd.api.types.is_numeric_dtype(self._frame.iloc[:, self._places[column]].infer_objects())

    def read(self, column: str, begin: int, end: int) -> Factor:
        values = self._frame.iloc[begin:end, self._places[column]]
        try:
            return to_factor(values)
        except TypeError:  # such as lists, which cannot be hashed
            return to_factor(values.astype(str))

    def numbers(self, column: str, begin: int, end: int) -> NDArray[np.float64]:
        try:
            values = self._frame.iloc[begin:end, self._places[column]].to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.where}: the column '{column}' should hold numbers ({error})") from None
        return np.ascontiguousarray(values)

    def take(self, columns: Sequence[str], rows: NDArray[np.int64]) -> pd.DataFrame:
        return self._frame.take(rows).iloc[:, sorted(self._places[name] for name in columns)].copy()


class Transcripts:
    """A data frame with a row for each."""

    def __init__(self, name: str, frame: pd.DataFrame) -> None:
        self.obs = Table(name, frame)
        self.rows = len(frame)


@dataclass
class Matrix:
    shape: tuple[int, int]
    values: NDArray[Any]
    offsets: NDArray[Any] | None = None
    columns: NDArray[Any] | None = None


def _readable(values: NDArray[Any], where: str) -> NDArray[Any]:
    """The same array, unless its type or layout is an unusual one."""
    if values.dtype.kind not in "biuf":
        raise InputError(f"{where} holds {values.dtype}, not numbers")
    usual = values.dtype.isnative and (values.dtype.kind in "iu" or values.dtype.itemsize in (4, 8))
    return np.ascontiguousarray(values, None if usual else np.float32)


def _to_matrix(stored: Any, where: str) -> Matrix:
    for load in ("to_memory", "compute"):  # backed by a file, or by dask
        if hasattr(stored, load):
            stored = getattr(stored, load)()
    if not sparse.issparse(stored):
        return Matrix(stored.shape, _readable(np.asarray(stored), where))
    rows = stored.tocsr()
    return Matrix(rows.shape, _readable(rows.data, where), *map(np.ascontiguousarray, (rows.indptr, rows.indices)))


class Source:
    """It keeps alive whatever the compiled code reads in place."""

    def __init__(self, name: str, given: object) -> None:
        self.name = name
        self.data = data = table_of(given, name)
        obs, position_key = data.obs, _position_key(data)
        # A SpatialData's table marks its sections with a column of any name.
        regions = data.uns.get("spatialdata_attrs", {}).get("region_key")
        if regions in obs and "library_id" not in obs and position_key != "global":
            obs = obs.assign(library_id=obs[regions])
        self.obs = Table(f"{name}: obs", obs)
        # The marks of earlier runs would pass for donors.
        marks = {column.removesuffix("_misfit") + "_run" for column in self.obs.columns if column.endswith("_misfit")}
        self.obs.columns = [column for column in self.obs.columns if column not in marks]
        self.var = Table(f"{name}: var", data.var)
        self.raw_var = None if data.raw is None else Table(f"{name}: raw/var", data.raw.var)
        self.is_placed = bool(position_key or find_axes(self.obs.columns))
        self.centres = None if self.is_placed else centres_of_shapes(given, data, name)
        self.has_positions = bool(position_key) or self.centres is not None
        self._matrices: list[Matrix] = []

    def matrix(self, name: str) -> Matrix | None:
        if name.startswith("layers/"):
            stored = self.data.layers.get(name.removeprefix("layers/"))
        else:
            stored = getattr(self.data if name == "X" else self.data.raw, "X", None)
        if stored is None:
            return None
        self._matrices.append(_to_matrix(stored, f"{self.name}: {name}"))
        return self._matrices[-1]

    def positions(self, begin: int, end: int) -> list[NDArray[np.float64]]:
        if self.centres is not None:
            return list(np.ascontiguousarray(self.centres[begin:end].T))
        return positions_of(self.data, self.name, slice(begin, end))


def changeable_sources(tissue: object) -> list[Source]:
    """One for each object that is to gain results."""
    sources = []
    for name, given in name_tissues(tissue).items():
        if hasattr(type(given), "columns"):
            raise InputError(
                f"{name} is a data frame. Counts must be an AnnData. Transcripts need a bin size: call pool, "
                "or give deconvolve one, such as bin_size=50"
            )
        sources.append(source := Source(name, given))
        if source.data.is_view and source.data.isbacked:
            raise InputError(f"{name} is a view of a file, and cannot take results; call its to_memory() first")
    return sources
