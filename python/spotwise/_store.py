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
        "colocation_views": results["colocation_views"],
    }
    if results["niches"] is not None:  # as arrays, since a type's name may be unfit for a saved column
        record["types"] = results["types"]
        record["niches"], record["colocation"] = results["niches"]
    if results["fit_views"]:
        views = json.loads(results["fit_views"])
        details = views["reference_fit_details"]
        record["reference_fit"] = views["reference_fit"]
        record["agreement"] = details["agreement"]
        record["unseen_types"] = details["unseen_types"]
        record["unexplained_genes"] = [gene for region in details["unexplained_regions"] for gene in region["genes"]]
        record["unknown_types"] = {unknown["name"]: unknown["genes"] for unknown in views["unknown_types"]}
        record["similar_types"] = [list(pair) for pair in views["similar_types"].items()]  # a name may be no fit key
        record["doubts"] = [text for doubt, text in views["findings"] if doubt]
    return record


def store(results: "Results", watcher: Watcher, tissues: Iterable[AnnData], key: str) -> None:
    """Each object gets its run of the rows. What an earlier call stored under that key goes."""
    record = _describe(results, watcher)
    tables = {
        f"{prefix}_{part}".removesuffix("_fractions"): (layers.get(part), names)
        for prefix, layers, names in (
            (key, results["layers"], results["types"]),
            (f"{key}_groups", results["group_layers"], results["groups"]),
        )
        for part in ("fractions", "lower", "upper", *(("rna", "cells") if prefix == key else ()))
    }
    numbers = {"counts": results["total_counts"], "misfit": results["misfit"], "probability": results["probability"]}
    factors = {"slice": results["slices"], **results["factors"]}
    first = 0
    for data in tissues:
        rows = slice(first, first + data.n_obs)
        first = rows.stop
        for name, (table, names) in tables.items():
            if table is not None:
                data.obsm[name] = pd.DataFrame(table[rows], data.obs_names, names, copy=False)
            elif name in data.obsm:
                del data.obsm[name]
        columns = {name: values[rows] for name, values in numbers.items() if len(values) > 0}
        for name, (levels, codes) in factors.items():
            columns[name] = pd.Categorical.from_codes(codes[rows], levels)
        columns["slice"] = pd.Categorical(columns["slice"]).remove_unused_categories()
        for name in (*numbers, "slice", "class", "first_type", "second_type", "niche"):
            if name in columns:
                data.obs[f"{key}_{name}"] = columns[name]
            elif f"{key}_{name}" in data.obs:
                del data.obs[f"{key}_{name}"]
        data.uns[key] = dict(record)


def fractions_of(data: AnnData, key: str) -> pd.DataFrame:
    if key not in data.obsm or f"{key}_slice" not in data.obs:
        raise InputError(f"the tissue has no results under '{key}'; run spotwise.deconvolve first, or give its key")
    return data.obsm[key]
