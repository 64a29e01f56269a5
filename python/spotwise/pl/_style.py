"""What all figures share: panels, titles, the types' colours, and keys."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from .._core import InputError

Names: TypeAlias = str | Sequence[str] | None
Palette: TypeAlias = Mapping[str, str] | None

PANEL_INCHES = 3.2
GREY = "#c7c7c7"
# Tableau's strong colours, then its pale ones, without the greys that stand for the rest.
_COLOURS = [to_hex(colormaps["tab20"](n)) for first in (0, 1) for n in range(first, 20, 2) if n // 2 != 7]
_COLOURS += ["#393b79", "#ffd92f"]
_MOST_COLOURED = 20  # the eye tells no more apart
_KEY_LINES = 28


def wrap(name: object, width: int) -> str:
    """Nothing is cut off, as long names often differ only at their ends."""
    lines = re.findall(rf".{{1,{width}}}$|.{{1,{width}}}[ _./-]|.{{1,{width}}}", str(name))
    return "\n".join(line.strip() for line in lines)


def set_title(panel: Axes, name: object) -> None:
    text = wrap(name, 32)
    panel.set_title(text, parse_math=False, fontsize="medium" if len(text) > 26 else "large")


def make_panels(ax: Axes | Sequence[Axes] | None, count: int, columns: int) -> tuple[Figure, list[Axes]]:
    if ax is None:
        columns = max(1, min(columns, count))
        rows = math.ceil(count / columns)
        figure = plt.figure(figsize=(PANEL_INCHES * columns, 0.9 * PANEL_INCHES * rows), layout="constrained")
        return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    panels = [ax] if isinstance(ax, Axes) else list(getattr(ax, "flat", ax))
    if len(panels) < count:
        raise InputError(f"`ax` has {len(panels)} axes for {count} panels; name fewer `types`, or give one for each")
    return figure_of(panels[0]), panels[:count]


def make_panel(ax: Axes | None, width: float, height: float) -> Axes:
    return plt.figure(figsize=(width, height), layout="constrained").add_subplot() if ax is None else ax


def figure_of(panel: Axes) -> Figure:
    figure = panel.figure.figure  # the first may be a subfigure
    assert isinstance(figure, Figure)
    return figure


def choose_types(asked: Names, known: Sequence[str], aliases: Mapping[str, str] | None = None) -> list[str]:
    names = list(known) if asked is None else [asked] if isinstance(asked, str) else list(asked)
    names = list(dict.fromkeys((aliases or {}).get(name, name) for name in names))
    if not names or not set(names) <= set(known):
        raise InputError(f"the types asked for are {names}, and there are {list(known)}")
    return names


def _usual_colour(place: int) -> str:
    """After Tableau's, each hue is a golden angle from the last, in one of four shades."""
    if place < len(_COLOURS):
        return _COLOURS[place]
    shade = [(0.9, 0.5), (0.45, 0.95), (0.95, 0.9), (0.5, 0.65)][place % 4]
    return to_hex(tuple(hsv_to_rgb((place * 0.381966 % 1, *shade))))


def colour(names: Sequence[str], palette: Palette) -> dict[str, str]:
    if not isinstance(palette, Mapping | None):
        raise TypeError("`palette` must be a dict of colours by name")
    return {name: (palette or {}).get(name, _usual_colour(place)) for place, name in enumerate(names)}


def colour_types(fractions: pd.DataFrame, chosen: Sequence[str] | None, palette: Palette) -> dict[str, str]:
    """By default, of the commonest. A type has the same colour in all figures that share its reference."""
    colours = colour(sorted(fractions.columns, key=lambda name: bool(re.fullmatch(r"unknown \d+", name))), palette)
    if chosen is None:
        commonest = fractions.mean().fillna(0).nlargest(_MOST_COLOURED).index
        chosen = [name for name in colours if name in commonest or name in (palette or {})]
    return {name: colours[name] for name in chosen}


def keep_coloured(fractions: pd.DataFrame, colours: Mapping[str, str]) -> tuple[pd.DataFrame, list[str]]:
    """Those types' columns, with the sum of any others as the last; and each column's colour."""
    kept, rest = fractions[list(colours)], fractions.drop(columns=list(colours))
    if rest.shape[1] == 0:
        return kept, list(colours.values())
    return pd.concat([kept, rest.sum(axis=1).rename(name_rest(rest.shape[1]))], axis=1), [*colours.values(), GREY]


def name_rest(count: int) -> str:
    return f"{count} other types" if count > 1 else "1 other type"


def add_key(panel: Axes, names: Sequence[str], colours: Sequence[str], is_own_figure: bool) -> None:
    """To the panel's right. A figure of our own grows to hold it."""
    texts = [wrap(name, 44) for name in names]
    lines = sum(text.count("\n") + 1 for text in texts)
    key = panel.legend(
        [Patch(color=each) for each in colours],
        ["-"] * len(texts),  # matplotlib would leave out a name that starts with an underscore
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=math.ceil(lines / (2 * _KEY_LINES)),
        frameon=False,
        fontsize="small" if lines <= _KEY_LINES else "x-small",
        handlelength=1,
    )
    for label, text in zip(key.get_texts(), texts, strict=True):
        label.set(text=text, parse_math=False)
    if is_own_figure:
        figure = figure_of(panel)
        width, height = (pixels / figure.dpi for pixels in key.get_window_extent().size)
        before = figure.get_figwidth()
        figure.set_size_inches(before + width + 0.3, max(figure.get_figheight(), height + 0.8))
        key.set_in_layout(False)  # beside a panel of fixed shape, the layout would leave it too little room
        figure.set_layout_engine("constrained", rect=(0, 0, before / figure.get_figwidth(), 1))
