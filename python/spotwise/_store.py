"""Puts results into AnnData objects, and finds them there."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd
from anndata import AnnData

from ._core import InputError
from ._running import Watcher

if TYPE_CHECKING:
    from ._core import Results


def _describe(results: "Results", watcher: Watcher) -> dict[str, Any]:
    """Only what write_h5ad can save."""
    record: dict[str, Any] = {
        "warnings": watcher.warnings,
        "choices": watcher.choices,
        "fit_views": results["fit_views"],
        "expression_views": results["expression_views"],
    }
    if results["fit_views"]:
        views = json.loads(results["fit_views"])
        details = views["reference_fit_details"]
        record["reference_fit"] = views["reference_fit"]
        record["agreement"] = details["agreement"]
        record["unseen_types"] = details["unseen_types"]
        record["unexplained_genes"] = [gene for region in details["unexplained_regions"] for gene in region["genes"]]
        record["doubts"] = [text for doubt, text in views["findings"] if doubt]
    return record


def store(results: "Results", watcher: Watcher, tissues: Iterable[AnnData], key: str) -> None:
    """Each object gets its run of the rows. What an earlier call stored under that key goes."""
    record = _describe(results, watcher)
    tables = {"": results["fractions"], **{f"_{end}": results["layers"].get(end) for end in ("lower", "upper")}}
    measures = {"_counts": results["total_counts"], "_misfit": results["misfit"]}
    levels, codes = results["slices"]
    first = 0
    for data in tissues:
        rows = slice(first, first + data.n_obs)
        first = rows.stop
        for suffix, table in tables.items():
            if table is not None:
                data.obsm[key + suffix] = pd.DataFrame(table[rows], data.obs_names, results["types"], copy=False)
            elif key + suffix in data.obsm:
                del data.obsm[key + suffix]
        for suffix, values in measures.items():
            if len(values) > 0:
                data.obs[key + suffix] = values[rows]
            elif key + suffix in data.obs:
                del data.obs[key + suffix]
        data.obs[f"{key}_slice"] = pd.Categorical.from_codes(codes[rows], levels).remove_unused_categories()
        data.uns[key] = dict(record)


def fractions_of(data: AnnData, key: str) -> pd.DataFrame:
    if key not in data.obsm or f"{key}_slice" not in data.obs:
        raise InputError(f"the tissue has no results under '{key}'; run spotwise.deconvolve first, or give its key")
    return data.obsm[key]
