"""spotwise.pl's maps, and to_obs for scanpy's."""

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scanpy
import spotwise
from conftest import QUICK, assert_nothing_is_cut_off, key_of, made_up
from matplotlib.colors import to_hex


def test_the_maps_show_one_slice_and_take_names_as_text(tissue, reference, tmp_path):
    reference.obs["cell_type"] = reference.obs["cell_type"].cat.rename_categories({"type1": r"$\oops$"})
    with pytest.raises(ValueError, match="run spotwise.deconvolve first"):
        spotwise.pl.spatial(tissue)
    spotwise.deconvolve(tissue, reference, **QUICK)
    figure = spotwise.pl.spatial(tissue, slice="slice2")
    figure.savefig(tmp_path / "maps.png")
    panels = [panel for panel in figure.axes if panel.get_title()]
    assert [panel.get_title() for panel in panels] == [r"$\oops$", "type2", "type3", "type4"]
    assert np.array_equal(panels[1].collections[0].get_array(), tissue.obsm["spotwise"]["type2"][300:])
    assert panels[1].yaxis_inverted()


def test_many_spots_are_painted_as_an_image_in_their_places():
    x, y = np.divmod(np.arange(600 * 200), 200)
    names = np.arange(len(x)).astype(str)
    bins = anndata.AnnData(obs=pd.DataFrame({"spotwise_slice": "one"}, names), obsm={"spatial": np.c_[x, y] + 1000.0})
    bins.obsm["spotwise"] = pd.DataFrame({"corner": np.where(x > 500, np.nan, 0.5 * (x < 100) * (y < 50))}, names)
    (image,) = spotwise.pl.spatial(bins).axes[0].images
    pixels = image.get_array()
    assert image.get_clim() == (0, 0.5)
    np.testing.assert_allclose(image.get_extent(), [1000, 1600, 1200, 1000], atol=3)
    assert (pixels[:24, :49] == 0.5).all()
    assert pixels[27:].max() == pixels[:, 52:].max() == 0
    assert pixels.mask[:, 253:].all()
    assert not pixels.mask[:, :250].any()


def colour_at(figure, point):
    figure.canvas.draw()
    x, y = figure.axes[0].transData.transform(point)
    return to_hex(np.asarray(figure.canvas.buffer_rgba())[-1 - int(y), int(x), :3] / 255)


def library(colour):
    """Of one colour where x < 5 and y < 3, and white elsewhere."""
    pixels = np.ones((300, 200, 3))
    pixels[:30, :50] = colour
    return {"images": {"lowres": pixels}, "scalefactors": {"tissue_lowres_scalef": 10}}


def test_each_slice_lies_over_its_own_image():
    tissue = made_up(["a", "b"])
    tissue.obs["library_id"] = tissue.obs["spotwise_slice"] = ["one", "two"] * 50
    tissue.uns["spatial"] = {"two": library((0, 0, 1)), "one": library((1, 0, 0))}
    for name, colour in (("one", "#ff0000"), ("two", "#0000ff")):
        figure = spotwise.pl.spatial(tissue, "a", slice=name, alpha=0)
        seen = [colour_at(figure, point) for point in ((4.8, 2.8), (5.2, 2.8), (4.8, 3.2))]
        assert seen == [colour, "#ffffff", "#ffffff"]
    assert not spotwise.pl.spatial(tissue, "a", image=False).axes[0].images
    del tissue.uns["spatial"]["two"]
    assert not spotwise.pl.spatial(tissue[1::2], "a").axes[0].images


@pytest.mark.parametrize("side", [10, 110])
def test_labels_and_niches_have_the_colours_of_their_key(side):
    tissue = made_up(["a", "_b", "c"], side)
    is_left = tissue.obsm["spatial"][:, 0] < side / 2
    tissue.obsm["spotwise"][:] = np.where(is_left[:, None], [0.2, 0.7, 0.1], [0.1, 0.2, 0.7])
    tissue.obs["spotwise_niche"] = pd.Categorical(np.where(is_left, "3", "none"))
    tissue.uns["spotwise"] = {"niches": np.zeros((3, 4))}
    places = (2, 2), (side - 2, 2)

    figure = spotwise.pl.labels(tissue, palette={"c": "#123456"})
    assert key_of(figure) == {"_b": "#ff7f0e", "c": "#123456"}
    assert [colour_at(figure, point) for point in places] == ["#ff7f0e", "#123456"]
    tissue.obs["spotwise_first_type"] = np.where(is_left, "a", "c")
    assert key_of(spotwise.pl.labels(tissue, "a")) == {"a": "#1f77b4", "2 other types": "#c7c7c7"}
    figure = spotwise.pl.niches(tissue)
    assert key_of(figure) == {"3": "#2ca02c"}
    assert [colour_at(figure, point) for point in places] == ["#2ca02c", "#ffffff"]


@pytest.mark.parametrize("side", [10, 110])
def test_the_wedges_areas_are_the_fractions(side):
    tissue = made_up(["a", "b", "c"], side)
    tissue.obsm["spotwise"].iloc[0] = np.nan
    areas = []
    for wedges in spotwise.pl.pies(tissue).axes[0].collections:
        corners = [path.vertices.T for path in wedges.get_paths()]
        areas.append(sum(abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) for x, y in corners))
        assert len(corners) <= 5000
    np.testing.assert_allclose(np.divide(areas, sum(areas)), tissue.obsm["spotwise"].mean(), atol=0.01)


def test_each_map_draws_into_the_axes_that_it_is_given():
    tissue = made_up(["a", "b"])
    tissue.obs["spotwise_niche"] = "1"
    figure, axes = plt.subplots(5, figsize=(4, 9))
    assert spotwise.pl.spatial(tissue, ax=axes[:2]) is figure
    for draw, panel in zip((spotwise.pl.pies, spotwise.pl.labels, spotwise.pl.niches), axes[2:], strict=True):
        assert draw(tissue, ax=panel) is figure
    assert all(panel.collections for panel in axes)
    assert list(figure.get_size_inches()) == [4, 9] and len(plt.get_fignums()) == 1
    with pytest.raises(ValueError, match="`ax` has 1 axes for 2 panels"):
        spotwise.pl.spatial(tissue, ax=axes[0])


@pytest.mark.filterwarnings("error::UserWarning")
def test_seventy_long_names_fit():
    names = [f"kidney loop of Henle thick ascending_limb_epithelial_cell_of_the_medulla ${n}$" for n in range(70)]
    tissue = made_up(names, 20)
    for figure in (spotwise.pl.spatial(tissue, names[:8]), spotwise.pl.pies(tissue), spotwise.pl.labels(tissue)):
        assert_nothing_is_cut_off(figure)
    assert list(key_of(spotwise.pl.pies(tissue)))[20:] == ["50 other types"]
    assert_nothing_is_cut_off(figure := spotwise.pl.pies(tissue, names))
    assert len(set(key_of(figure).values())) == 70


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::spotwise.SpotwiseWarning")
def test_scanpy_finds_a_type_after_one_call_and_never_an_old_one(tissue, reference, tmp_path):
    reference.obs["cell_type"] = reference.obs["cell_type"].cat.rename_categories({"type1": "T/NK"})
    model = spotwise.deconvolve(tissue, reference, **QUICK)
    assert spotwise.to_obs(tissue) == spotwise.to_obs(tissue) == ["T_NK", "type2", "type3", "type4"]
    (panel,) = scanpy.pl.spatial(tissue, color="type2", spot_size=1, show=False)
    np.testing.assert_allclose(np.sort(panel.collections[0].get_array()), np.sort(tissue.obsm["spotwise"]["type2"]))
    tissue.write_h5ad(tmp_path / "saved.h5ad")
    saved = anndata.read_h5ad(tmp_path / "saved.h5ad")
    saved.obs["type3"] = "the user's"
    model.predict(saved)
    assert "type2" not in saved.obs
    with pytest.raises(ValueError, match="type3.*`prefix`"):
        spotwise.to_obs(saved)
    assert spotwise.to_obs(saved, prefix="share of ")[2] == "share of type3"
    assert set(saved.obs["type3"]) == {"the user's"}


@pytest.mark.filterwarnings("ignore::spotwise.SpotwiseWarning")
def test_joined_runs_keep_their_slices_niches_and_labels_apart(tissue, reference, tmp_path):
    parts = {name: tissue[tissue.obs["slice"] == name].copy() for name in ("slice1", "slice2")}
    for part, first in zip(parts.values(), ("L2/3 IT", "T/NK"), strict=True):
        del part.obs["slice"]
        reference.obs["kind"] = reference.obs["cell_type"].cat.rename_categories({"type1": first})
        spotwise.deconvolve(part, reference, "kind", mode="cells", niches=2, **QUICK)
    joined = anndata.concat(parts, join="outer")
    figure = spotwise.pl.labels(joined, slice="tissue (run 2)")
    assert np.isfinite(figure.axes[0].collections[0].get_array().filled(np.nan)).sum() == 300
    assert set(key_of(figure)) == set(parts["slice2"].obs["spotwise_first_type"].str.replace("/", "_"))
    assert list(key_of(spotwise.pl.niches(joined))) == ["1 (run 1)", "2 (run 1)"]
    assert sum(bool(wedges.get_paths()) for wedges in spotwise.pl.pies(joined).axes[0].collections) == 4
    assert len(spotwise.pl.composition(joined, "spotwise_niche").axes[0].get_yticks()) == 4
    spotwise.report(joined, tmp_path / "report.html")
    assert "tissue (run 2)" in (tmp_path / "report.html").read_text()


def test_the_only_image_serves_only_a_tissue_that_had_one_slice(tissue, reference):
    tissue.uns["spatial"] = {"some slide": library((1, 0, 0))}
    second = tissue[300:].copy()
    model = spotwise.deconvolve(tissue, reference, **QUICK)
    assert not spotwise.pl.spatial(tissue[300:], "type1").axes[0].images
    model.predict(second)
    assert spotwise.pl.spatial(second, "type1").axes[0].images


def test_an_unknown_type_takes_no_other_types_colour():
    assert key_of(spotwise.pl.pies(made_up(["a", "unknown 1", "z"])))["z"] == "#ff7f0e"
