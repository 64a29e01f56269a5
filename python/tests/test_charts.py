"""spotwise.pl.composition and spotwise.pl.volcano."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import spotwise
from conftest import assert_nothing_is_cut_off, made_up


def bars_of(figure):
    panel = figure.axes[0]
    widths = [[bar.get_width() for bar in bars] for bars in panel.containers]
    return pd.DataFrame(np.transpose(widths), [label.get_text() for label in panel.get_yticklabels()])


def test_the_bars_are_the_groups_means_in_their_own_order():
    tissue, other = made_up(["a", "b", "c"]), made_up(["a", "b", "c"], 5)
    tissue.obs["sample"] = pd.Categorical(["late"] * 30 + ["early"] * 70, ["late", "unused", "early"])
    tissue.obsm["spotwise"].iloc[0] = np.nan
    fractions = tissue.obsm["spotwise"]
    bars = bars_of(spotwise.pl.composition(tissue))
    assert list(bars.index) == ["late", "early"]
    np.testing.assert_allclose(bars, [fractions[:30].mean(), fractions[30:].mean()])

    bars = bars_of(spotwise.pl.composition({"z": tissue, "y": other}, types="b", ax=plt.figure().add_subplot()))
    assert list(bars.index) == ["z", "y"]
    np.testing.assert_allclose(bars.loc["y"], [share := other.obsm["spotwise"]["b"].mean(), 1 - share])
    with pytest.raises(ValueError, match="`by` is 'sample', and y has"):
        spotwise.pl.composition({"z": tissue, "y": other}, "sample")
    with pytest.raises(ValueError, match="different cell types"):
        spotwise.pl.composition([tissue, made_up(["a", "b"])])


def made_up_tests(types):
    rows = [("up", 2, 0, 0), ("$down", -1, 1e-5, 0.01), ("flat", 0.1, 0.5, 0.9), ("untested", *[np.nan] * 3)]
    one = pd.DataFrame(rows, columns=["gene", "estimate", "p", "q"])
    return pd.concat([one.assign(cell_type=name, contrast=each) for name in types for each in ("b-a", "c-a")])


def test_the_volcano_colours_and_names_the_calls_of_one_contrast():
    tests = made_up_tests(["T", "B"])
    figure = spotwise.pl.volcano(tests, contrast="c-a")
    assert [panel.get_title() for panel in figure.axes] == ["B", "T"]
    assert figure.axes[0].get_xlabel().endswith("c-a")
    others, calls = figure.axes[0].collections
    np.testing.assert_allclose(others.get_offsets(), [[0.1, np.log10(2)]])
    np.testing.assert_allclose(calls.get_offsets(), [[2, 5], [-1, 5]])
    assert list(calls.get_facecolors()[:, :3].argmax(axis=1)) == [0, 2]  # red, and blue
    assert {text.get_text() for text in figure.axes[0].texts} == {"up", "$down"}
    assert not spotwise.pl.volcano(tests, "T", q=0, ax=plt.figure().add_subplot()).axes[0].texts
    with pytest.raises(ValueError, match="there are tests of"):
        spotwise.pl.volcano(tests, contrast="a-b")


@pytest.mark.filterwarnings("error::UserWarning")
def test_long_names_fit():
    names = [f"CD4-positive, alpha-beta effector_memory_T_cell_of_the_lamina_propria {n}" for n in range(70)]
    assert_nothing_is_cut_off(spotwise.pl.volcano(made_up_tests(names[:8])))
    assert_nothing_is_cut_off(spotwise.pl.composition(dict.fromkeys(names, made_up(names))))
    assert_nothing_is_cut_off(spotwise.pl.composition(made_up(names), types=names))
