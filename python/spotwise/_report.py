"""The commands' report.html."""

import os
from pathlib import Path

import numpy as np
from anndata import AnnData

from . import _core
from ._expression import BulkResult, StudyResult
from ._objects import Table, Tissue, positions_of, table_of, to_factor
from ._running import Watcher
from ._store import name_output
from ._stored import absent_as_zero, fractions_of, niches_of, slices_of


def _mapped(data: AnnData, key: str) -> dict[_core.Output, object]:
    """Those that the tissue still has."""
    found: dict[_core.Output, object] = {}
    for output in _core.known_outputs():
        values = (data.obsm if output.kind is _core.Kind.BY_TYPE else data.obs).get(name_output(output, key))
        if values is None or not output.mapped:
            continue
        if output.name == "niche":
            levels, codes = to_factor(niches_of(data, key))
            found[output] = levels[:-1], np.where(codes == len(levels) - 1, np.int32(-1), codes)
        elif output.kind is _core.Kind.CATEGORY:
            found[output] = to_factor(slices_of(data, key) if output.name == "slice" else values)
        elif output.kind is _core.Kind.NUMBER or data.obsm[key].columns.equals(getattr(values, "columns", None)):
            found[output] = np.ascontiguousarray(absent_as_zero(values) if values.ndim == 2 else values, np.float32)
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
        types = [str(name) for name in fractions.columns]
        spots = Table("obs", data.obs).names(0, None), positions_of(data, "tissue"), types, _mapped(data, key)
    page = Watcher(None, progress=False).run(lambda w: _core.render(w, spots, views, warnings))
    Path(path).write_text(page, encoding="utf-8")
