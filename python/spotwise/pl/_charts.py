"""Figures of whole samples and of tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._core import InputError
from .._expression import BulkResult, StudyResult
from .._objects import Tissues, name_tissues, table_of
from .._stored import absent_as_zero, fractions_of, niches_of, slices_of
from . import _style
from ._style import Names, Palette

_DOWN, _UP = "#2166ac", "#b2182b"


def _read_groups(data: AnnData, by: str, key: str) -> "pd.Series[str]":
    read = {f"{key}_slice": slices_of, f"{key}_niche": niches_of}.get(by)
    return read(data, key) if read else data.obs[by]


def _group_spots(tissue: Tissues, by: str | None, key: str) -> tuple[pd.DataFrame, "pd.Series[str]"]:
    """All spots' fractions, and their groups."""
    tables = {name: table_of(given, name) for name, given in name_tissues(tissue).items()}
    fractions, groups = [], []
    for name, data in tables.items():
        fractions.append(absent_as_zero(fractions_of(data, key)))
        if by is not None and by not in data.obs:
            raise InputError(f"`by` is '{by}', and {name} has the columns {list(data.obs.columns)}")
        if by is None and len(tables) > 1:
            groups.append(pd.Series(name, data.obs_names, pd.CategoricalDtype(list(tables))))
        else:
            groups.append(_read_groups(data, by or ("sample" if "sample" in data.obs else f"{key}_slice"), key))
    if any(not table.columns.equals(fractions[0].columns) for table in fractions):
        raise InputError("the tissues have different cell types; deconvolve them in one call, or with one model")
    if by == f"{key}_niche" and len({tuple(data.obs.get(f"{key}_run", [])[:1]) for data in tables.values()}) > 1:
        raise InputError("each run numbers its niches in its own way; deconvolve the tissues in one call")
    return pd.concat(fractions, ignore_index=True), pd.concat(groups, ignore_index=True)


def composition(
    tissue: Tissues,
    by: str | None = None,
    *,
    types: Names = None,
    key: str = "spotwise",
    palette: Palette = None,
    ax: Axes | None = None,
) -> Figure:
    """Draws a bar for each sample, of its spots' mean fractions.

    Parameters
    ----------
    tissue
        What `deconvolve` or `atlas` has added to: one object, or a dict or list of them.
    by
        The column of `obs` whose values get a bar each, such as "condition" or "spotwise_niche". By default each of
        several objects gets one, or else each "sample", or else each slice.
    types, key, palette, ax
        As for `pies`.
    """
    fractions, groups = _group_spots(tissue, by, key)
    chosen = None if types is None else _style.choose_types(types, list(fractions.columns))
    means = fractions.groupby(groups, observed=True).mean().dropna()
    if not 0 < len(means) <= 1000:
        raise InputError(f"`by` gives {len(means)} groups, and the figure takes 1 to 1000")
    means, colours = _style.keep_coloured(means, _style.colour_types(fractions, chosen, palette))
    names = [_style.wrap(name, 40) for name in means.index]
    lines = max(name.count("\n") + 1 for name in names)
    panel = _style.make_panel(ax, 4.5 + 0.08 * min(40, max(map(len, names))), 1 + len(names) * (0.08 + 0.17 * lines))
    shares = means.to_numpy()
    for share, end, colour in zip(shares.T, shares.cumsum(axis=1).T, colours, strict=True):
        panel.barh(range(len(names)), share, left=end - share, color=colour, linewidth=0)
    panel.set_yticks(range(len(names)), names, parse_math=False)
    panel.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xlabel="Mean fraction of cells")
    panel.set_ylabel(by or "", parse_math=False)
    panel.spines[["top", "right"]].set_visible(False)
    _style.add_key(panel, list(means.columns), colours, ax is None)
    return _style.figure_of(panel)


def _name_genes(panel: Axes, tests: pd.DataFrame, most: int) -> None:
    """The surest first, towards the middle. A name that would cover another is left out."""
    (_, reach), (_, top) = panel.get_xlim(), panel.get_ylim()
    taken: list[tuple[float, float, float]] = []
    for gene, x, y in tests.nlargest(10 * most, "height")[["gene", "estimate", "height"]].itertuples(index=False):
        length = 0.06 * reach * (len(gene) + 1)
        left = x - length if x > 0 else x
        is_free = all(
            abs(y - other) > 0.055 * top or left > end or left + length < start for start, end, other in taken
        )
        if is_free and len(taken) < most:
            taken.append((left, left + length, y))
            side: dict[str, Any] = {
                "xytext": (-3 if x > 0 else 3, 0),
                "ha": "right" if x > 0 else "left",
                "va": "center",
            }
            panel.annotate(gene, (x, y), textcoords="offset points", size="x-small", parse_math=False, **side)


def volcano(
    result: StudyResult | BulkResult | pd.DataFrame,
    types: Names = None,
    *,
    contrast: str | None = None,
    q: float = 0.05,
    genes: int = 8,
    columns: int = 4,
    ax: Axes | Sequence[Axes] | None = None,
) -> Figure:
    """Draws each gene's change against its p-value, in a panel for each cell type.

    Parameters
    ----------
    result
        What `atlas` or `dsection` returned, or a table like its `tests`.
    types
        Those to draw; by default, all that have tests.
    contrast
        The one to draw; by default, the first.
    q
        Genes under this false discovery rate are coloured.
    genes
        How many of those are named in a panel, at most.
    columns, ax
        As for `spatial`.
    """
    tests: Any = getattr(result, "tests", result)
    if not {"gene", "cell_type", "contrast", "estimate", "p", "q"} <= set(getattr(tests, "columns", ())):
        raise InputError("`result` must be what atlas or dsection returned, or a table like its tests")
    tests = tests.dropna(subset=["estimate", "p"]).astype({"gene": str, "cell_type": str, "contrast": str})
    contrasts = list(tests["contrast"].unique())
    if not contrasts or contrast not in (None, *contrasts):
        raise InputError(f"`contrast` is {contrast!r}, and there are tests of {contrasts}")
    contrast = contrast or contrasts[0]
    tests = tests[tests["contrast"] == contrast]
    least = tests["p"].where(tests["p"] > 0, 1).min()  # a p of 0 has no logarithm
    tests = tests.assign(height=-np.log10(tests["p"].clip(lower=least)))
    names = _style.choose_types(types, sorted(tests["cell_type"].unique()))
    change = "Change" if isinstance(result, pd.DataFrame) else "Difference"
    change = "log₂ fold change" if isinstance(result, StudyResult) else change
    figure, panels = _style.make_panels(ax, len(names), columns)
    by_type = tests.groupby("cell_type")
    for name, panel in zip(names, panels, strict=True):
        own = by_type.get_group(name)
        called = own["q"] < q
        panel.scatter("estimate", "height", 6, _style.GREY, data=own[~called], linewidths=0, rasterized=True, label="")
        colours = np.where(own["estimate"][called] > 0, _UP, _DOWN)
        panel.scatter("estimate", "height", 10, list(colours) or None, data=own[called], linewidths=0, label="")
        reach = 1.08 * (own["estimate"].abs().max() or 1)
        panel.set(xlim=(-reach, reach), ylim=(0, 1.08 * max(own["height"].max(), 3)), ylabel="−log₁₀ p")
        panel.set_xlabel(_style.wrap(f"{change}, {contrast}", 36), parse_math=False)
        panel.spines[["top", "right"]].set_visible(False)
        _style.set_title(panel, name)
        _name_genes(panel, own[called], genes)
    return figure
