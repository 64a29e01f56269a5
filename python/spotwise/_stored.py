"""Finds results in AnnData objects, which may have been cut down or joined since."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ._core import InputError


def with_own_names(data: AnnData, key: str, table: pd.DataFrame) -> pd.DataFrame:
    """In place of those that the columns were given so that they can be saved."""
    pairs = data.uns.get(key, {}).get("renamed", [])
    return table.rename(columns={column: name for name, column in pairs}) if len(pairs) else table


def fractions_of(data: AnnData, key: str) -> pd.DataFrame:
    """Under the types' own names."""
    if key not in data.obsm or f"{key}_slice" not in data.obs:
        raise InputError(f"the tissue has no results under '{key}'; run spotwise.deconvolve first, or give its key")
    return with_own_names(data, key, data.obsm[key])


def absent_as_zero(table: pd.DataFrame) -> pd.DataFrame:
    """A joined object has NaN for a type that a spot's run lacked. A spot without any fractions keeps them."""
    absent = table.isna().to_numpy()
    return table.mask(absent & ~absent.all(axis=1, keepdims=True), 0) if absent.any() else table


def _runs_of(data: AnnData, key: str) -> "pd.Series[str] | None":
    """Each spot's ending for its names, if they are of several runs."""
    runs = data.obs.get(f"{key}_run")
    if runs is None or runs.nunique() < 2:
        return None
    return runs.astype(object).map({run: f" (run {n})" for n, run in enumerate(runs.dropna().unique(), 1)})


def slices_of(data: AnnData, key: str) -> "pd.Series[str]":
    """Two runs may have one name for two slices."""
    slices, runs = data.obs[f"{key}_slice"], _runs_of(data, key)
    if runs is not None and runs.groupby(slices.to_numpy()).nunique().max() > 1:
        return slices.astype(object) + runs
    return slices


def niches_of(data: AnnData, key: str) -> "pd.Series[str]":
    """Its categories are all the run's niches, so that they keep their colours in a subset, and then "none"."""
    niches, runs = data.obs[f"{key}_niche"], _runs_of(data, key)
    if runs is not None:  # which number their niches each in its own way
        niches = (niches.astype(object) + runs).where(niches != "none", "none")
    niches = niches.astype("category").cat.rename_categories(str)
    numbers = [str(n + 1) for n in range(np.shape(data.uns.get(key, {}).get("niches", [[]]))[1])]
    known = numbers if niches.isin(numbers).any() else []
    others = sorted(set(niches.cat.categories) - {*known, "none"}, key=lambda name: (len(name), name))
    return niches.cat.set_categories([*known, *others, *(["none"] if "none" in niches.cat.categories else [])])
