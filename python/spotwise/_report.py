"""The commands' report.html."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from . import _core
from ._expression import BulkResult, StudyResult
from ._objects import Table, Tissue, positions_of, table_of, to_factor
from ._running import Watcher
from ._store import fractions_of


def _details(data: AnnData, key: str) -> dict[str, object]:
    """Those that the tissue still has."""
    found: dict[str, object] = {}
    types = data.obsm[key].columns
    ends = {end: data.obsm.get(f"{key}_{end}") for end in ("lower", "upper")}
    if all(isinstance(table, pd.DataFrame) and table.columns.equals(types) for table in ends.values()):
        found |= {end: np.ascontiguousarray(table, np.float32) for end, table in ends.items()}
    if f"{key}_niche" in data.obs:
        niches = data.obs[f"{key}_niche"].astype("category")
        # A subset forgets the niches that it lacks, which would change the others' colours.
        numbers = [str(n + 1) for n in range(np.shape(data.uns.get(key, {}).get("niches", [[]]))[1])]
        if niches.isin(numbers).any():
            niches = niches.cat.set_categories([*numbers, *niches.cat.categories.difference(numbers)])
        levels, codes = to_factor(niches)
        found["niche"] = levels[:-1], np.where(codes == len(levels) - 1, np.int32(-1), codes)
    if f"{key}_class" in data.obs and f"{key}_first_type" in data.obs:
        places = types.get_indexer(data.obs[f"{key}_first_type"].astype(object))
        found["class"] = to_factor(data.obs[f"{key}_class"].astype(object).where(places >= 0, "unsure"))
        found["first_type"] = [str(name) for name in types], places.astype(np.int32)
    return found


def report(results: Tissue | StudyResult | BulkResult, path: str | os.PathLike[str], *, key: str = "spotwise") -> None:
    """Writes one HTML page of maps and checks, which needs nothing else to be read.

    Parameters
    ----------
    results
        Tissue that `deconvolve` or `atlas` has added to, also after it has been saved or cut down. Or what `atlas` or
        `dsection` returned, for a page of their tests alone.
    path
        The file to write.
    key
        The `key_added` of that call.
    """
    spots = None
    if isinstance(results, StudyResult | BulkResult):
        views, warnings = ["", results._views, ""], results._warnings
    else:
        data = table_of(results, "results")
        fractions = fractions_of(data, key)
        record = data.uns.get(key, {})
        views = [record.get(f"{part}_views", "") for part in ("fit", "expression", "colocation")]
        warnings = [str(text) for text in record.get("warnings", [])]
        spots = {
            "names": Table("obs", data.obs).names(0, None),
            "positions": positions_of(data, "tissue"),
            "slices": to_factor(data.obs[f"{key}_slice"]),
            "types": [str(name) for name in fractions.columns],
            "fractions": np.ascontiguousarray(fractions, np.float32),
            "total_counts": np.ascontiguousarray(data.obs[f"{key}_counts"], np.float32),
            "misfit": np.ascontiguousarray(data.obs[f"{key}_misfit"], np.float32),
            **_details(data, key),
        }
    page = Watcher(None, progress=False).run(lambda w: _core.render(w, spots, views, warnings))
    Path(path).write_text(page, encoding="utf-8")
