"""Maps, by matplotlib."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ._core import InputError
from ._objects import Tissue, positions_of, table_of
from ._store import fractions_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["spatial"]
_PANEL_INCHES = 3.2


def _pitch(points: NDArray[np.float64]) -> float:
    """The typical distance from a spot to the next."""
    from scipy.spatial import KDTree

    gaps = KDTree(points).query(points[:: max(1, len(points) // 2000)], k=[2])[0]
    gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
    return float(np.median(gaps)) if len(gaps) else 1.0


def spatial(
    tissue: Tissue,
    types: str | Sequence[str] | None = None,
    *,
    slice: str | None = None,
    key: str = "spotwise",
    columns: int = 4,
    cmap: str = "viridis",
    vmax: float | None = None,
) -> "Figure":
    """Draws a map of each cell type's fraction, with y pointing down as in the tissue's image.

    Parameters
    ----------
    tissue
        What `deconvolve` has added to.
    types
        Those to draw; by default, all.
    slice
        The slice to draw; by default, the first.
    key
        The `key_added` of that call.
    columns
        Maps in a row.
    cmap, vmax
        The colours, and the fraction at their top: by default, each type's highest.
    """
    import matplotlib.pyplot as plt
    from matplotlib.collections import EllipseCollection

    data = table_of(tissue, "tissue")
    fractions = fractions_of(data, key)
    names = list(fractions.columns) if types is None else [types] if isinstance(types, str) else list(types)
    if not names or not set(names) <= set(fractions.columns):
        raise InputError(f"the types asked for are {names}, and the tissue has {list(fractions.columns)}")
    slices = data.obs[f"{key}_slice"]
    chosen = slices.iloc[0] if slice is None else slice
    points = np.column_stack(positions_of(data, "tissue")[:2] or [np.full(data.n_obs, np.nan)] * 2)
    shown = (slices == chosen).to_numpy() & np.isfinite(points).all(axis=1)
    if not shown.any():
        raise InputError(
            f"no spot of '{chosen}' has a position in obsm['spatial']; the slices are {list(slices.unique())}"
        )
    points = points[shown]
    low, high = points.min(axis=0), points.max(axis=0)
    pitch = _pitch(points)
    width = max(1.1 * pitch, float((high - low).max()) / 300)  # a smaller spot would fall between the pixels

    columns = min(columns, len(names))
    rows = math.ceil(len(names) / columns)
    figure = plt.figure(figsize=(_PANEL_INCHES * columns, 0.9 * _PANEL_INCHES * rows), layout="constrained")
    for place, name in enumerate(names, 1):
        panel = figure.add_subplot(rows, columns, place)
        values = fractions[name].to_numpy()[shown]
        spots = EllipseCollection(
            width, width, 0, units="xy", offsets=points, offset_transform=panel.transData, cmap=cmap, rasterized=True
        )
        spots.set_array(values)
        spots.set_clim(0, vmax)
        panel.add_collection(spots)
        panel.set(xlim=(low[0] - width, high[0] + width), ylim=(high[1] + width, low[1] - width), aspect="equal")
        panel.set_title(str(name), parse_math=False)
        panel.set_axis_off()
        figure.colorbar(spots, shrink=0.6)
    if slices.nunique() > 1:
        figure.suptitle(str(chosen), parse_math=False)
    return figure
