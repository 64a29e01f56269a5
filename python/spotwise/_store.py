"""Puts results into AnnData objects."""

import re
import warnings
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ._core import InputError, Kind, Output, known_outputs, reword
from ._objects import Source, Tissue, table_of
from ._running import SpotwiseWarning, Watcher
from ._stored import fractions_of

if TYPE_CHECKING:
    from ._core import Results


def name_output(output: Output, key: str) -> str:
    """In obsm, for a table by type, and otherwise in obs."""
    prefix = f"{key}_groups" if output.part == "groups" else key
    return f"{prefix}_{output.name}".removesuffix("_fractions")


def name_columns(names: Sequence[str], unfit: str = r"[/\\]") -> list[str]:
    """A saved column is a member of an h5ad, or a folder of a zarr, so not every name will do."""
    taken, columns = set(names), []
    for name in names:
        column = re.sub(rf"{unfit}|^\.", "_", name)
        if re.fullmatch(r"_index|zarr\.json|__.*", column):
            column = "x" + column
        while column != name and column in taken:
            column += "_"
        taken.add(column)
        columns.append(column)
    return columns


def _is_copy(column: "pd.Series[Any]", fractions: pd.DataFrame) -> bool:
    return any(column.equals(fractions[name]) for name in fractions)


def _copies_in(data: AnnData, key: str) -> list[str]:
    """The columns from to_obs that the user has not changed."""
    listed = data.uns.get(key, {}).get("in_obs", []) if key in data.obsm else []
    return [name for name in listed if name in data.obs and _is_copy(data.obs[name], data.obsm[key])]


def _mark_run(results: "Results", sources: Sequence[Source]) -> str:
    """After anndata.concat, this tells one run's spots from another's."""
    first = sources[0]
    start = first.name, first.data.obs_names[0], first.positions(0, 1), results["types"]
    return f"{zlib.crc32(results['outputs']['', 'misfit'], zlib.crc32(repr(start).encode())):08x}"


def store(results: "Results", watcher: Watcher, sources: Sequence[Source], key: str) -> None:
    """Each object gets its run of the rows. What an earlier call stored under that key goes."""
    record: dict[str, Any] = {
        "warnings": watcher.warnings,
        "choices": watcher.choices,
        "fit_views": results["fit_views"],
        "expression_views": results["expression_views"],
        "colocation_views": results["colocation_views"],
        **results["facts"],
    }
    record["doubts"] = [reword(text) for text in record["doubts"]]
    # A type's name may be unfit for a saved key or column, so these are kept as lists and arrays.
    record["similar_types"] = [list(pair) for pair in record["similar_types"].items()]
    record["top_genes"] = [[name, gene] for name, genes in record["top_genes"].items() for gene in genes]
    names = sorted({*results["types"], *results["groups"]})
    columns_of = dict(zip(names, name_columns(names), strict=True))
    record["renamed"] = [[name, column] for name, column in columns_of.items() if name != column]
    if record["renamed"]:
        changes = ", ".join(f"'{name}' is '{column}'" for name, column in record["renamed"])
        warnings.warn(f"so that anndata can save the columns of obsm, {changes}", SpotwiseWarning, stacklevel=3)
    first, run = 0, _mark_run(results, sources)
    for source, axes in zip(sources, results["found_positions"], strict=True):
        data = source.data
        for column in _copies_in(data, key):
            del data.obs[column]
        if not source.is_placed and (axes or source.centres is not None):
            data.obsm["spatial"] = np.column_stack(axes) if axes else source.centres
        rows = slice(first, first + data.n_obs)
        first = rows.stop
        for output in sorted(known_outputs(), key=lambda output: output.kind.value):
            name, values = name_output(output, key), results["outputs"].get((output.part, output.name))
            place = data.obsm if output.kind is Kind.BY_TYPE else data.obs
            if output.kind in (Kind.OF_TYPES, Kind.BETWEEN_TYPES):
                record |= {} if values is None else {"types": results["types"], output.name: values}
            elif values is None:
                if name in place:
                    del place[name]
            elif output.kind is Kind.BY_TYPE:
                columns = [
                    columns_of[each] for each in (results["groups"] if output.part == "groups" else results["types"])
                ]
                place[name] = pd.DataFrame(values[rows], data.obs_names, columns, copy=False)
            elif output.kind is Kind.NUMBER:
                place[name] = values[rows]
            else:
                place[name] = pd.Categorical.from_codes(values[1][rows], values[0])
        data.obs[f"{key}_slice"] = data.obs[f"{key}_slice"].cat.remove_unused_categories()
        data.obs[f"{key}_run"] = pd.Categorical.from_codes(np.zeros(data.n_obs, np.int8), [run])
        data.uns[key] = {**record, "slices": len(data.obs[f"{key}_slice"].cat.categories)}
    size = f"{first} spots by {len(results['types'])} cell types"
    watcher.sum_up(f"{size} are in obsm['{key}']. Reference fit: {record['reference_fit']}")


def to_obs(tissue: Tissue, *, key: str = "spotwise", prefix: str = "") -> list[str]:
    """Copies each type's fractions to a column of `obs`, where the `color` of scanpy and squidpy finds them.

    The next results under the same key remove the copies, unless `anndata.concat` has dropped `uns` meanwhile.

    Parameters
    ----------
    tissue
        What `deconvolve` has added to.
    key
        The `key_added` of that call.
    prefix
        Put before each name. It is needed where a type has the name of a gene, or of another column.

    Returns
    -------
    The columns' names. As in `obsm`, `T/NK` is `T_NK`. In a SpatialData's table, spaces and most signs become `_` too.
    """
    data = table_of(tissue, "tissue")
    fractions = fractions_of(data, key)
    names = [f"{prefix}{name}" for name in fractions.columns]
    columns = name_columns(names, r"[^\w.-]") if "spatialdata_attrs" in data.uns else name_columns(names)
    old = {
        *_copies_in(data, key),
        *(name for name in columns if name in data.obs and _is_copy(data.obs[name], fractions)),
    }
    if taken := [name for name in columns if name in data.var_names or (name in data.obs and name not in old)]:
        raise InputError(f"the tissue has genes or columns named {taken} already; give another `prefix`")
    copies = pd.DataFrame(fractions.to_numpy(copy=True), data.obs_names, columns)
    data.obs = pd.concat([data.obs.drop(columns=list(old)), copies], axis=1)
    data.uns[key] = {**data.uns.get(key, {}), "in_obs": columns}
    return list(columns)
