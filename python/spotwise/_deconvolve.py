"""Which cell types each spot holds."""

import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, overload

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from . import _core
from ._guides import MarkerTable, ProfileTable, choose_guide
from ._objects import Source, Tissue, Tissues, changeable_sources, name_groups
from ._pool import Poolables, Squares, pool_for_job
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
        mode: str | None = None,
        niches: int | None = None,
        cells_per_spot: float | str | None = None,
        type_groups: Mapping[str, str] | None = None,
        key_added: str = "spotwise",
        threads: int | None = None,
        progress: bool = True,
    ) -> None:
        """Adds fractions to `tissue` as `deconvolve` does, without learning again."""
        sources = changeable_sources(tissue)
        details = {"mode": mode, "niches": niches, "cells_per_spot": cells_per_spot}
        options, groups = name_options({"slice_key": slice_key, "layer": layer, **details}), name_groups(type_groups)
        watcher = Watcher(threads, progress)
        results = watcher.run(lambda w: _core.run_objects(w, sources, None, self._learned, options, None, None, groups))
        store(results, watcher, sources, key_added)

    def split_counts(
        self,
        tissue: Tissue,
        *,
        slice_key: str | None = None,
        layer: str | None = None,
        threads: int | None = None,
        progress: bool = True,
    ) -> dict[str, AnnData]:
        """Each type's share of each spot's counts, by the type's name. They add up to the counts of `tissue`."""
        sources = [source := Source("tissue", tissue)]
        data = source.data
        options = name_options({"slice_key": slice_key, "layer": layer, "mode": "spots", "niches": 0})
        results = Watcher(threads, progress).run(
            lambda w: _core.run_objects(w, sources, None, self._learned, options, None, None, {}, split_counts=True)
        )
        genes, parts = results["split"]
        places = {"spatial": np.column_stack(axes)} if (axes := source.positions(0, data.n_obs)) else {}
        return {
            name: AnnData(
                sparse.csr_matrix(part, (data.n_obs, len(genes))),
                data.obs.copy(),
                pd.DataFrame(index=genes),
                obsm=places,
            )
            for name, part in zip(results["types"], parts, strict=True)
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an h5ad file that `load_model` and the command read."""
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
    reference: AnnData | None = ...,
    cell_type_key: str = ...,
    *,
    profiles: ProfileTable | None = ...,
    markers: MarkerTable | None = ...,
    preset: Literal["default"] = ...,
    bin_size: None = ...,
    type_groups: Mapping[str, str] | None = ...,
    **options: Setting,
) -> Model: ...
@overload
def deconvolve(
    tissue: Tissues,
    reference: AnnData | None = ...,
    cell_type_key: str = ...,
    *,
    profiles: ProfileTable | None = ...,
    markers: MarkerTable | None = ...,
    preset: Literal["paper"],
    bin_size: None = ...,
    type_groups: Mapping[str, str] | None = ...,
    **options: Setting,
) -> None: ...
@overload
def deconvolve(
    tissue: Poolables,
    reference: AnnData | None = ...,
    cell_type_key: str = ...,
    *,
    profiles: ProfileTable | None = ...,
    markers: MarkerTable | None = ...,
    bin_size: float,
    type_groups: Mapping[str, str] | None = ...,
    **options: Setting,
) -> tuple[Squares, Model | None]: ...
def deconvolve(  # type: ignore[misc]  # the overloads leave the named options to **options
    tissue: Tissues | Poolables,
    reference: AnnData | None = None,
    cell_type_key: str = "cell_type",
    *,
    profiles: ProfileTable | None = None,
    markers: MarkerTable | None = None,
    types: int | None = None,
    preset: str = "default",
    bin_size: float | None = None,
    slice_key: str | None = None,
    layer: str | None = None,
    mode: str | None = None,
    niches: int | None = None,
    cells_per_spot: float | str | None = None,
    type_groups: Mapping[str, str] | None = None,
    key_added: str = "spotwise",
    threads: int | None = None,
    progress: bool = True,
    **settings: Setting,
) -> Model | tuple[Squares, Model | None] | None:
    """Estimates each spot's fractions of cell types, and stores them in `tissue`.

    Parameters
    ----------
    tissue
        Raw counts, with positions in `obsm["spatial"]`: an AnnData, a SpatialData of one table, or a dict or list of
        them, one for each slice. Positions that only its shapes or Visium HD's barcodes have are copied there. Counts
        in CSR or row-major form are read in place. With `bin_size`, also a DataFrame of transcripts, or its path.
    reference
        Raw counts of single cells of the same kind of tissue.
    cell_type_key
        The column of `reference.obs` that has their types.
    profiles
        In place of single cells, each type's mean counts, CPM or TPM: a DataFrame of genes by types, or its path.
    markers
        Or each type's genes: a dict, a DataFrame of `cell_type` and `gene`, or the path of that or of a GMT file.
    types
        Or only the number of types to find. With this and with `markers`, there are no intervals and no verdict.
    preset
        "default", or "paper" for SD² as published.
    bin_size
        The side of the squares that `pool` first adds the tissue up in. The results are then stored in those squares,
        and the call returns `squares, model`.
    slice_key
        The column of `tissue.obs` that tells slices apart. By default "slice", "library_id" or the like.
    layer
        The layer of raw counts. By default the first of `layers["counts"]`, `X` and `raw.X` that has whole numbers.
    mode
        "cells" also labels each row, and "spots" does not. By default, what an imaging platform's reader left in `obs`
        decides.
    niches
        How many kinds of neighbourhood to find: 8 by default, and 0 for none.
    cells_per_spot
        Their mean number, or the column of `tissue.obs` that counts each spot's nuclei.
    type_groups
        Each type's group, to sum the fractions by.
    key_added
        What the results are named after.
    threads
        By default, one for each core. The result is the same on any number.
    progress
        Whether to end with a line that sums the call up, and to show a bar in a terminal or a notebook.
    settings
        Any of the command's, such as `seed=1`, `unknown_types=1` or `spatial_neighbours=0`.

    Returns
    -------
    The model, or None under the paper preset, which has none. `tissue` gains:

    `obsm["spotwise"]`
        A DataFrame of spots by types. Each row sums to 1, or is NaN for a spot without counts.
    `obsm["spotwise_lower"]`, `obsm["spotwise_upper"]`
        Its 90% intervals, under the default preset.
    `obs["spotwise_slice"]`, `obs["spotwise_counts"]`, `obs["spotwise_misfit"]`
        Each spot's slice, its counts in the shared genes, and how badly it is fitted.
    `obs["spotwise_run"]`
        A mark of this call, by which the figures tell the slices and niches of joined objects apart.
    `obsm["spotwise_rna"]`, `obsm["spotwise_cells"]`
        Each type's share of the spot's counts and, with `cells_per_spot`, its cells.
    `obsm["spotwise_groups"]`
        With `type_groups`; its intervals are in "spotwise_groups_lower" and "spotwise_groups_upper".
    `obs["spotwise_class"]`, `obs["spotwise_first_type"]`, `obs["spotwise_second_type"]`, `obs["spotwise_probability"]`
        The labels of cells.
    `obs["spotwise_niche"]`
        With `uns["spotwise"]["niches"]`, of types by niches, and `uns["spotwise"]["colocation"]`, of types by types.
    `uns["spotwise"]`
        `reference_fit`, which is "good", "partial", "poor" or "not judged"; `doubts`; `unknown_types`, with the markers
        of each type that the reference lacks; `similar_types`, whose `dict` suits `type_groups`; with `markers` or
        `types`, the pairs of a type and a gene in `top_genes`; and what `report` needs.

    Raises
    ------
    ValueError
        On bad input. `tissue` is then left as it was, as it is after Ctrl-C.
    """
    guide = choose_guide(reference, profiles, markers, types)
    cells = None if reference is None else Source("reference", reference)
    squares = None
    if bin_size is not None:
        squares = pool_for_job(tissue, bin_size, slice_key, None, layer, threads, progress)
        slice_key = None
    sources = changeable_sources(tissue if squares is None else squares)
    named = {
        "cell_type_key": cell_type_key if cells else None,
        "preset": preset,
        "slice_key": slice_key,
        "layer": layer,
    }
    details = {"mode": mode, "niches": niches, "cells_per_spot": cells_per_spot}
    options, groups = name_options({**named, **details, **settings}), name_groups(type_groups)
    watcher = Watcher(threads, progress)
    results = watcher.run(
        lambda w: _core.run_objects(w, sources, cells, None, options, None, None, groups, guide=guide)
    )
    store(results, watcher, sources, key_added)
    model = None if results["model"] is None else Model(results["model"])
    return model if squares is None else (squares, model)
