"""Transcripts or spots, added up in squares."""

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeAlias, overload

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from . import _core
from ._objects import Source, Tissue, Transcripts, as_frame
from ._running import Setting, Watcher

Poolable: TypeAlias = Tissue | pd.DataFrame | str | os.PathLike[str]
Poolables: TypeAlias = Poolable | Mapping[str, Poolable] | list[Poolable] | tuple[Poolable, ...]
Squares: TypeAlias = AnnData | dict[str, AnnData] | list[AnnData]
_Loaded: TypeAlias = Source | Transcripts | Path


@overload
def pool(tissue: Poolable, bin_size: float, **options: Setting) -> AnnData: ...
@overload
def pool(tissue: Poolables, bin_size: float, **options: Setting) -> Squares: ...
def pool(  # type: ignore[misc]  # the overloads leave the named options to **options
    tissue: Poolables,
    bin_size: float,
    *,
    slice_key: str | None = None,
    sample_key: str | None = None,
    layer: str | None = None,
    threads: int | None = None,
    progress: bool = True,
) -> Squares:
    """Adds up transcripts or spots in squares, as `bin_size` does in `deconvolve`.

    Parameters
    ----------
    tissue
        A DataFrame with a row for each transcript, with an instrument's columns or "gene", "x" and "y"; the path of
        such a table, which is read without being held; what `deconvolve` takes; or a dict or list of any of these.
        Controls and calls of low quality are left out.
    bin_size
        A square's side, in the positions' unit.
    slice_key, layer, threads, progress
        As for `deconvolve`. No square crosses two slices.
    sample_key
        A column of samples, which no square crosses either.

    Returns
    -------
    A new AnnData of squares by genes, or a dict or list of them, which has:

    `obsm["spatial"]`
        Each square's lowest corner, after which it is named.
    `obs`
        "slice", if the input names any, and those of its columns that have one value in each slice of each sample.
    `uns["spotwise_pool"]`
        `bin_size`, and `choices`, which say what was left out and why.

    Raises
    ------
    ValueError
        On bad input.
    """
    keys = slice_key or "", sample_key or "", layer or ""
    return _each(tissue, lambda source: _pool_one(source, bin_size, keys, threads, progress))


def pool_for_job(
    tissue: Poolables,
    size: float,
    slice_key: Setting,
    sample_key: str | None,
    layer: Setting,
    threads: int | None,
    progress: bool,
) -> Squares:
    """A job's `layer` may be the reference's alone, and its `sample_key` need not be there: the job judges both."""

    def pool_one(source: _Loaded) -> AnnData:
        columns = [] if isinstance(source, Path) else source.obs.columns
        has_layer = layer and isinstance(source, Source) and layer in source.data.layers
        keys = str(slice_key or ""), str(sample_key) if sample_key in columns else "", str(layer) if has_layer else ""
        return _pool_one(source, size, keys, threads, progress)

    return _each(tissue, pool_one)


def _each(tissue: Poolables, work: Callable[[_Loaded], AnnData]) -> Squares:
    def one(name: str, given: object) -> AnnData:
        if isinstance(given, str | os.PathLike):
            return work(Path(given))
        given = as_frame(given)
        return work(Transcripts(name, given) if isinstance(given, pd.DataFrame) else Source(name, given))

    if isinstance(tissue, Mapping):
        return {name: one(str(name), given) for name, given in tissue.items()}
    if isinstance(tissue, list | tuple):
        return [one(f"tissue{n}", given) for n, given in enumerate(tissue, 1)]
    return one("tissue", tissue)


def _pool_one(source: _Loaded, size: float, keys: tuple[str, str, str], threads: int | None, progress: bool) -> AnnData:
    """The keys are those of the slices, the samples and the layer."""
    watcher = Watcher(threads, progress)
    found = watcher.run(lambda w: _core.pool(w, source, size, *keys))
    if progress:
        print(*watcher.choices, sep="\n", file=sys.stderr)

    obs = pd.DataFrame(index=found["names"])
    if not isinstance(source, Path):
        obs = source.obs.take(found["columns"], found["input_rows"]).set_axis(obs.index)
    if (slices := found["slices"])[0]:
        obs["slice"] = pd.Categorical.from_codes(slices[1], slices[0])
    if isinstance(source, Source):
        var = (source.data.raw if found["matrix"] == "raw/X" else source.data).var.copy()
    else:
        var = pd.DataFrame(dict(zip(["gene_ids"], found["genes"][1:], strict=False)), found["genes"][0])
    counts = sparse.csr_matrix(found["counts"], (len(obs), len(var)))
    return AnnData(
        counts,
        obs,
        var,
        {"spotwise_pool": {"bin_size": size, "choices": watcher.choices}},
        obsm={"spatial": np.column_stack(found["positions"])},
        layers={keys[2]: counts} if keys[2] else None,
    )
