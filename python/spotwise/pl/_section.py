"""One slice's spots and image, as every map draws them."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.image import AxesImage
from numpy.typing import NDArray
from scipy.spatial import KDTree

from .._core import InputError
from .._objects import positions_of
from .._stored import slices_of

_MOST_DISCS = 10_000  # more are painted into an image, as matplotlib draws each by itself


def _pitch(points: NDArray[np.float64]) -> float:
    """The typical distance from a spot to the next."""
    gaps = KDTree(points, balanced_tree=False).query(points[:: max(1, len(points) // 2000)], k=[2])[0]
    gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
    return float(np.median(gaps)) if len(gaps) else 1.0


class Squares:
    """An image whose pixels are `width` across."""

    def __init__(self, points: NDArray[np.float64], width: float) -> None:
        self.width = width
        self.corner = corner = points.min(axis=0) - width / 2
        x, y = ((points - corner) / width).astype(np.intp).T
        self.shape = down, across = y.max() + 1, x.max() + 1
        self.extent = (corner[0], corner[0] + across * width, corner[1] + down * width, corner[1])
        self.pixels = y * across + x

    def centres(self) -> NDArray[np.float64]:
        centres: NDArray[np.float64] = self.corner + self.width * (np.indices(self.shape).reshape(2, -1)[::-1].T + 0.5)
        return centres

    def means(self, values: NDArray[np.floating]) -> NDArray[np.float32]:
        """Of the spots in each pixel, or NaN where none has a value."""
        known = ~np.isnan(values)
        sums, counts = (
            np.bincount(self.pixels, part, math.prod(self.shape)) for part in (np.where(known, values, 0), known)
        )
        return (sums / np.where(counts > 0, counts, np.nan)).astype(np.float32).reshape(self.shape)

    def modes(self, codes: NDArray[np.floating]) -> NDArray[np.float32]:
        """Likewise the commonest of some whole numbers."""
        most, modes = np.zeros(math.prod(self.shape), np.intp), np.full(math.prod(self.shape), np.nan, np.float32)
        for code in range(int(np.fmax.reduce(codes, initial=0)) + 1):
            counts = np.bincount(self.pixels[codes == code], minlength=len(most))
            modes[counts > most] = code
            most = np.maximum(most, counts)
        return modes.reshape(self.shape)


def _find_image(data: AnnData, name: str, row: int, is_only_slice: bool) -> tuple[NDArray[Any], float] | None:
    """Where scanpy and squidpy keep it, with its pixels to a unit of the positions. `row` is one of the slice's."""
    libraries = data.uns.get("spatial", {})
    if "library_id" in data.obs:
        names = [str(data.obs["library_id"].iloc[row])]
    else:
        names = [name, *(value for value in data.obs.iloc[row] if isinstance(value, str))]
        names += list(libraries) if is_only_slice and len(libraries) == 1 else []
    library: Any = next((libraries[each] for each in names if each in libraries), {})
    for size in ("hires", "lowres"):
        pixels = library.get("images", {}).get(size)
        scale = library.get("scalefactors", {}).get(f"tissue_{size}_scalef")
        if pixels is not None and scale:
            return pixels, float(scale)
    return None


class Section:
    """y points down, as in the tissue's image."""

    def __init__(self, data: AnnData, key: str, name: str | None, with_image: bool, most_pixels: int) -> None:
        slices = slices_of(data, key)
        chosen = next(iter(slices.dropna()), "") if name is None else str(name)
        points = np.column_stack(positions_of(data, "tissue")[:2] or [np.full(data.n_obs, np.nan)] * 2)
        self.rows = (slices == chosen).to_numpy() & np.isfinite(points).all(axis=1)
        if not self.rows.any():
            raise InputError(
                f"no spot of '{chosen}' has a position in obsm['spatial']; the slices are {list(slices.unique())}"
            )
        self.name = str(chosen) if slices.nunique() > 1 else ""
        self.points = points[self.rows]
        self._low, self._high = self.points.min(axis=0), self.points.max(axis=0)
        self.pitch = _pitch(self.points)
        self.span = float((self._high - self._low).max())
        was_alone = not self.name and data.uns.get(key, {}).get("slices") == 1  # a subset has all slices' images
        self._image = _find_image(data, str(chosen), int(self.rows.argmax()), was_alone) if with_image else None
        self._width = max(1.1 * self.pitch, self.span / most_pixels)  # a smaller spot would fall between the pixels

    @cached_property
    def _squares(self) -> Squares | None:
        return Squares(self.points, self._width) if len(self.points) > _MOST_DISCS else None

    def frame(self, panel: Axes, in_grey: bool, margin: float = 0) -> None:
        """Crops to the spots, and puts the image under what has been drawn. A stain's colours would pass for types."""
        margin = max(margin, self._width, 0.04 * self.span if self._image else 0)
        low, high = self._low - margin, self._high + margin
        if self._image:
            pixels, scale = self._image
            step = max(1, round(self.span * scale / (3 * panel.bbox.width)))  # three times the screen's, for print
            (left, top), (right, bottom) = np.maximum(0, [np.floor(low * scale), np.ceil(high * scale)]).astype(int)
            if (part := np.asarray(pixels[top:bottom:step, left:right:step])).size:
                right, bottom = left + step * part.shape[1], top + step * part.shape[0]
                extent = left / scale, right / scale, bottom / scale, top / scale
                shown = part[..., :3].mean(axis=2) if in_grey and part.ndim == 3 else part
                panel.imshow(shown, extent=extent, cmap="gray", vmin=0, zorder=-1)
        panel.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal")
        panel.set_axis_off()

    def draw(
        self, panel: Axes, values: NDArray[np.floating], *, are_codes: bool = False, **style: Any
    ) -> EllipseCollection | AxesImage:
        """A value for each of the slice's spots, or NaN to leave it out."""
        spots: EllipseCollection | AxesImage
        if self._squares:
            pixels = self._squares.modes(values) if are_codes else self._squares.means(values)
            spots = panel.imshow(pixels, extent=self._squares.extent, interpolation="nearest", **style)
        else:
            width = (0.7 if self._image else 1) * self._width  # the tissue shows between them
            places = {"units": "xy", "offsets": self.points, "offset_transform": panel.transData}
            spots = EllipseCollection(width, width, 0, rasterized=True, **places, **style)
            spots.set_array(values)
            panel.add_collection(spots)
        self.frame(panel, in_grey=are_codes)
        return spots
