"""The commands' report.html."""

import os
from pathlib import Path

import numpy as np

from . import _core
from ._expression import BulkResult, StudyResult
from ._objects import Table, Tissue, positions_of, table_of, to_factor
from ._running import Watcher
from ._store import fractions_of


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
        views, warnings = ("", results._views), results._warnings
    else:
        data = table_of(results, "results")
        fractions = fractions_of(data, key)
        record = data.uns.get(key, {})
        views = (record.get("fit_views", ""), record.get("expression_views", ""))
        warnings = [str(text) for text in record.get("warnings", [])]
        spots = {
            "names": Table("obs", data.obs).names(0, None),
            "positions": positions_of(data, "tissue") if "spatial" in data.obsm else [],
            "slices": to_factor(data.obs[f"{key}_slice"]),
            "types": [str(name) for name in fractions.columns],
            "fractions": np.ascontiguousarray(fractions, np.float32),
            "total_counts": np.ascontiguousarray(data.obs[f"{key}_counts"], np.float32),
            "misfit": np.ascontiguousarray(data.obs[f"{key}_misfit"], np.float32),
        }
    page = Watcher(None, progress=False).run(lambda w: _core.render(w, spots, *views, warnings))
    Path(path).write_text(page, encoding="utf-8")
