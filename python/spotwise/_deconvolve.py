"""Which cell types each spot holds."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal, overload

from anndata import AnnData

from . import _core
from ._objects import Source, Tissues, name_tissues, table_of
from ._running import Setting, Watcher, name_options
from ._store import store


class Model:
    """What `deconvolve` has learned: all that it takes to deconvolve more tissue of the same kind and platform."""

    def __init__(self, learned: _core.Model) -> None:
        self._learned = learned

    @property
    def cell_types(self) -> list[str]:
        """In the order of the fractions' columns."""
        return sorted(self._learned.types)

    @property
    def genes(self) -> list[str]:
        """Those that it reads."""
        return self._learned.genes

    def predict(
        self,
        tissue: Tissues,
        *,
        slice_key: str | None = None,
        layer: str | None = None,
        key_added: str = "spotwise",
        threads: int | None = None,
        progress: bool = True,
    ) -> None:
        """Adds fractions to `tissue` as `deconvolve` does, without learning again."""
        tissues = name_tissues(tissue)
        sources = [Source(*named) for named in tissues.items()]
        options = name_options({"slice_key": slice_key, "layer": layer})
        watcher = Watcher(threads, progress)
        results = watcher.run(lambda w: _core.run_objects(w, sources, None, self._learned, options, None, None))
        store(results, watcher, tissues.values(), key_added)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an h5ad file that `load_model` and the command's --model read."""
        self._learned.save(path)

    def __repr__(self) -> str:
        return f"spotwise.Model of {len(self.cell_types)} cell types and {len(self.genes)} genes"

    def __reduce__(self) -> tuple[Callable[[bytes], "Model"], tuple[bytes]]:
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "model.h5ad"))
            return _from_bytes, (path.read_bytes(),)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Reads a file from `Model.save`, or the model.h5ad of any release's command."""
    return Model(_core.load_model(path))


def _from_bytes(saved: bytes) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.h5ad")).write_bytes(saved)
        return load_model(path)


@overload
def deconvolve(
    tissue: Tissues,
    reference: AnnData,
    cell_type_key: str = ...,
    *,
    preset: Literal["default"] = ...,
    **options: Setting,
) -> Model: ...
@overload
def deconvolve(
    tissue: Tissues, reference: AnnData, cell_type_key: str = ..., *, preset: Literal["paper"], **options: Setting
) -> None: ...
def deconvolve(  # type: ignore[misc]  # the overloads leave the named options to **options
    tissue: Tissues,
    reference: AnnData,
    cell_type_key: str = "cell_type",
    *,
    preset: str = "default",
    slice_key: str | None = None,
    layer: str | None = None,
    key_added: str = "spotwise",
    threads: int | None = None,
    progress: bool = True,
    **settings: Setting,
) -> Model | None:
    """Estimates each spot's fractions of cell types, and stores them in `tissue`.

    Parameters
    ----------
    tissue
        Raw counts, with positions in `obsm["spatial"]`: an AnnData, a SpatialData of one table, or a dict or list of
        them, one for each slice. Counts in CSR or row-major form are read in place.
    reference
        Raw counts of single cells of the same kind of tissue.
    cell_type_key
        The column of `reference.obs` that has their types.
    preset
        "default", or "paper" for SD² as published.
    slice_key
        The column of `tissue.obs` that tells slices apart. By default "slice", "library_id" or the like.
    layer
        The layer of raw counts. By default the first of `layers["counts"]`, `X` and `raw.X` that has whole numbers.
    key_added
        What the results are named after.
    threads
        By default, one for each core. The result is the same on any number.
    progress
        Whether to show a bar.
    settings
        Any of the command's, such as `seed=1` or `spatial_neighbours=0`.

    Returns
    -------
    The model, or None under the paper preset, which has none. `tissue` gains:

    `obsm["spotwise"]`
        A DataFrame of spots by types. Each row sums to 1, or is NaN for a spot without counts.
    `obsm["spotwise_lower"]`, `obsm["spotwise_upper"]`
        Its 90% intervals, under the default preset.
    `obs["spotwise_slice"]`, `obs["spotwise_counts"]`, `obs["spotwise_misfit"]`
        Each spot's slice, its counts in the shared genes, and how badly it is fitted.
    `uns["spotwise"]`
        `reference_fit`, which is "good", "partial" or "poor"; `doubts`; and what `report` needs.

    Raises
    ------
    ValueError
        On bad input, with the command's message. `tissue` is then left as it was, as it is after Ctrl-C.
    """
    tissues = name_tissues(tissue)
    sources = [Source(*named) for named in tissues.items()]
    cells = Source("reference", table_of(reference, "reference"))
    named = {"cell_type_key": cell_type_key, "preset": preset, "slice_key": slice_key, "layer": layer}
    options = name_options({**named, **settings})
    watcher = Watcher(threads, progress)
    results = watcher.run(lambda w: _core.run_objects(w, sources, cells, None, options, None, None))
    store(results, watcher, tissues.values(), key_added)
    return None if results["model"] is None else Model(results["model"])
