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
_MOST_DISCS = 10_000  # more are painted into an image, as matplotlib draws each by itself


def _pitch(points: NDArray[np.float64]) -> float:
    """The typical distance from a spot to the next."""
    from scipy.spatial import KDTree

    gaps = KDTree(points, balanced_tree=False).query(points[:: max(1, len(points) // 2000)], k=[2])[0]
    gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
    return float(np.median(gaps)) if len(gaps) else 1.0


class _Squares:
    """An image whose pixels are `width` across."""

    def __init__(self, points: NDArray[np.float64], width: float) -> None:
        corner = points.min(axis=0) - width / 2
        x, y = ((points - corner) / width).astype(np.intp).T
        self.shape = down, across = y.max() + 1, x.max() + 1
        self.extent = (corner[0], corner[0] + across * width, corner[1] + down * width, corner[1])
        self.pixels = y * across + x

    def paint(self, values: NDArray[np.floating]) -> NDArray[np.float32]:
        """The mean of the spots in each pixel, or NaN where none has a value."""
        known = ~np.isnan(values)
        sums, counts = (
            np.bincount(self.pixels, part, math.prod(self.shape)) for part in (np.where(known, values, 0), known)
        )
        return (sums / np.where(counts > 0, counts, np.nan)).astype(np.float32).reshape(self.shape)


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
    from matplotlib.image import AxesImage

    data = table_of(tissue, "tissue")
    fractions = fractions_of(data, key)
    names = list(fractions.columns) if types is None else [types] if isinstance(types, str) else list(types)
    own_names = dict(zip(data.obsm[key].columns, fractions.columns, strict=True))
    names = [own_names.get(name, name) for name in names]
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
    squares = _Squares(points, width) if len(points) > _MOST_DISCS else None

    columns = min(columns, len(names))
    rows = math.ceil(len(names) / columns)
    figure = plt.figure(figsize=(_PANEL_INCHES * columns, 0.9 * _PANEL_INCHES * rows), layout="constrained")
    for place, name in enumerate(names, 1):
        panel = figure.add_subplot(rows, columns, place)
        values = fractions[name].to_numpy()[shown]
        spots: EllipseCollection | AxesImage
        if squares:
            spots = panel.imshow(squares.paint(values), cmap=cmap, extent=squares.extent, interpolation="nearest")
        else:
            spots = EllipseCollection(
                width,
                width,
                0,
                units="xy",
                offsets=points,
                offset_transform=panel.transData,
                cmap=cmap,
                rasterized=True,
            )
            spots.set_array(values)
            panel.add_collection(spots)
        spots.set_clim(0, np.fmax.reduce(values, initial=0) if vmax is None else vmax)
        panel.set(xlim=(low[0] - width, high[0] + width), ylim=(high[1] + width, low[1] - width), aspect="equal")
        panel.set_title(str(name), parse_math=False)
        panel.set_axis_off()
        figure.colorbar(spots, shrink=0.6)
    if slices.nunique() > 1:
        figure.suptitle(str(chosen), parse_math=False)
    return figure
