"""Maps of one slice."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .._core import InputError
from .._objects import Tissue, table_of
from .._store import name_columns
from .._stored import absent_as_zero, fractions_of, niches_of
from . import _style
from ._section import Section, Squares
from ._style import Names, Palette

_MAP_INCHES = 6.0
_MOST_PIES = 5000  # a Visium slide's spots
_POOLED_PIES_ACROSS = 50


def _read_fractions(data: AnnData, key: str, types: Names) -> tuple[pd.DataFrame, list[str] | None]:
    """With the types that are asked for, by their own names or those of their columns."""
    fractions = fractions_of(data, key)
    own_names = dict(zip(data.obsm[key].columns, fractions.columns, strict=True))
    return fractions, None if types is None else _style.choose_types(types, list(fractions.columns), own_names)


def _panel_for(section: Section, title: str, ax: Axes | None) -> Axes:
    width, height = np.clip(np.ptp(section.points, axis=0) / (section.span or 1), 0.4, 1) * _MAP_INCHES
    panel = _style.make_panel(ax, width, height + 0.3)
    _style.set_title(panel, f"{title}: {section.name}" if section.name else title)
    return panel


def _map_groups(
    section: Section, title: str, codes: NDArray[np.floating], key: list[tuple[str, str]], alpha: float, ax: Axes | None
) -> Figure:
    """`codes` are places in the `key` of names and colours, which then loses those that the slice lacks."""
    panel = _panel_for(section, title, ax)
    spots = section.draw(panel, codes, are_codes=True, cmap=ListedColormap([each for _, each in key]), alpha=alpha)
    spots.set_clim(-0.5, len(key) - 0.5)
    if shown := [key[int(code)] for code in np.unique(codes[~np.isnan(codes)])]:
        _style.add_key(panel, [name for name, _ in shown], [each for _, each in shown], ax is None)
    return _style.figure_of(panel)


def spatial(
    tissue: Tissue,
    types: Names = None,
    *,
    slice: str | None = None,
    key: str = "spotwise",
    image: bool = True,
    alpha: float = 1,
    columns: int = 4,
    cmap: str = "viridis",
    vmax: float | None = None,
    ax: Axes | Sequence[Axes] | None = None,
) -> Figure:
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
    image, alpha
        Whether to draw over the slice's image, if `uns["spatial"]` has one, and how opaque the spots are.
    columns
        Maps in a row.
    cmap, vmax
        The colours, and the fraction at their top: by default, each type's highest.
    ax
        Axes to draw in, one for each type; by default, those of a new figure.
    """
    data = table_of(tissue, "tissue")
    fractions, chosen = _read_fractions(data, key, types)
    names = chosen or list(fractions.columns)
    section = Section(data, key, slice, image, most_pixels=300)
    figure, panels = _style.make_panels(ax, len(names), columns)
    for name, panel in zip(names, panels, strict=True):
        values = fractions[name].to_numpy()[section.rows]
        spots = section.draw(panel, values, cmap=cmap, alpha=alpha)
        spots.set_clim(0, (np.fmax.reduce(values, initial=0) or 1) if vmax is None else vmax)
        _style.set_title(panel, name)
        panel.figure.colorbar(spots, ax=panel, shrink=0.6)
    if section.name and ax is None:
        figure.suptitle(section.name, parse_math=False)
    return figure


def _wedges(centres: NDArray[np.float64], radius: float, turns: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each row of `turns` has a wedge's start and end, as shares of the way round from the top."""
    corners = 3 + int(24 * np.ptp(turns, axis=1).max(initial=0))
    angles = 2 * np.pi * np.linspace(turns[:, 0], turns[:, 1], corners, axis=1)
    rim = radius * np.stack([np.sin(angles), -np.cos(angles)], axis=-1)
    return np.concatenate([centres[:, None], centres[:, None] + rim], axis=1)


def pies(
    tissue: Tissue,
    types: Names = None,
    *,
    slice: str | None = None,
    key: str = "spotwise",
    image: bool = True,
    palette: Palette = None,
    ax: Axes | None = None,
) -> Figure:
    """Draws each spot as a pie of its cell types. Past 5,000 spots, each pie is the mean of a square of them.

    Parameters
    ----------
    types
        Those to colour; by default, the 20 commonest. The others are grey.
    palette
        Colours by the types' names, in place of the usual ones.
    tissue, slice, key, image, ax
        As for `spatial`.
    """
    data = table_of(tissue, "tissue")
    fractions, chosen = _read_fractions(data, key, types)
    table, colours = _style.keep_coloured(absent_as_zero(fractions), _style.colour_types(fractions, chosen, palette))
    section = Section(data, key, slice, image, most_pixels=300)
    shares, centres, width = table.to_numpy(np.float64)[section.rows], section.points, section.pitch
    shares[np.isnan(shares).any(axis=1)] = np.nan
    title = "Cell types"
    if len(centres) > _MOST_PIES:
        squares = Squares(centres, max(width, section.span / _POOLED_PIES_ACROSS))
        shares = np.column_stack([squares.means(column).ravel() for column in shares.T])
        centres, width, title = squares.centres(), squares.width, "Mean cell types in squares"
    panel = _panel_for(section, title, ax)
    ends = shares.cumsum(axis=1)
    for share, end, colour in zip(shares.T, ends.T, colours, strict=True):
        seen = share > 0.002  # a thinner wedge would not show in print
        wedges = _wedges(centres[seen], 0.48 * width, np.column_stack([end - share, end])[seen])
        panel.add_collection(PolyCollection(list(wedges), facecolors=colour, linewidths=0))
    section.frame(panel, in_grey=True, margin=width)
    _style.add_key(panel, list(table.columns), colours, ax is None)
    return _style.figure_of(panel)


def _label_places(labels: pd.Categorical, types: "pd.Index[str]") -> NDArray[np.intp]:
    """Each one's column, or -1. anndata.concat forgets the own names of the columns, but not of the labels."""
    names = sorted(labels.categories)
    columns = {name: name if name in types else column for name, column in zip(names, name_columns(names), strict=True)}
    places = np.append(types.get_indexer([columns[name] for name in labels.categories]), -1)
    return np.asarray(places[labels.codes], np.intp)


def labels(
    tissue: Tissue,
    types: Names = None,
    *,
    slice: str | None = None,
    key: str = "spotwise",
    image: bool = True,
    alpha: float = 1,
    palette: Palette = None,
    ax: Axes | None = None,
) -> Figure:
    """Colours each cell by its label, or each spot by its largest fraction if the tissue has no labels.

    Parameters
    ----------
    tissue, types, slice, key, image, alpha, palette, ax
        As for `spatial` and `pies`.
    """
    data = table_of(tissue, "tissue")
    fractions, chosen = _read_fractions(data, key, types)
    colours = _style.colour_types(fractions, chosen, palette)
    section = Section(data, key, slice, image, most_pixels=700)
    values = absent_as_zero(fractions).to_numpy()
    if (labelled := data.obs.get(f"{key}_first_type")) is None:
        title, first = "Commonest type", values.argmax(axis=1)
    else:
        title, first = "Labels", _label_places(pd.Categorical(labelled), fractions.columns)
    places = np.array([list(colours).index(name) if name in colours else len(colours) for name in fractions.columns])
    codes = np.where(np.isnan(values[:, 0]) | (first < 0), np.nan, places[first])[section.rows]
    rest = _style.name_rest(fractions.shape[1] - len(colours)), _style.GREY
    return _map_groups(section, title, codes, [*colours.items(), rest], alpha, ax)


def niches(
    tissue: Tissue,
    *,
    slice: str | None = None,
    key: str = "spotwise",
    image: bool = True,
    alpha: float = 1,
    palette: Palette = None,
    ax: Axes | None = None,
) -> Figure:
    """Colours each spot by its niche. `composition(tissue, "spotwise_niche")` shows what each is made of.

    Parameters
    ----------
    tissue, slice, key, image, alpha, palette, ax
        As for `spatial` and `pies`.
    """
    data = table_of(tissue, "tissue")
    fractions_of(data, key)
    if f"{key}_niche" not in data.obs:
        raise InputError(f"the tissue has no niches under '{key}'; deconvolve it with positions, and `niches` above 1")
    found = niches_of(data, key)
    names = [name for name in found.cat.categories if name != "none"]
    section = Section(data, key, slice, image, most_pixels=700)
    codes = np.where(found.isin(names), found.cat.codes, np.nan)[section.rows]
    return _map_groups(section, "Niches", codes, list(_style.colour(names, palette).items()), alpha, ax)
