"""Bins smaller than a cell: simulated cells on a grid, each dealt out to the bins of its square."""

import json

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from conftest import QUICK, Result, Study, spotwise

pytestmark = pytest.mark.slow
SIZES = ["--types", 5, "--genes", 300, "--reference-cells", 500, "--cells-per-spot", 1]


def cut(cells, side, seed=0):
    """obs/cell is the row of each bin's cell."""
    counts, parts = cells.X.tocoo(), side * side
    cell, gene = (np.repeat(axis, counts.data.astype(int)) for axis in (counts.row, counts.col))
    rows = cell * parts + np.random.default_rng(seed).integers(0, parts, len(cell))
    matrix = sp.csr_matrix((np.ones(len(cell), "f4"), (rows, gene)), (parts * cells.n_obs, cells.n_vars))
    corners = (cells.obsm["spatial"] / np.diff(np.unique(cells.obsm["spatial"])).min()).round() * side
    places = (corners[:, None] + np.stack(np.divmod(np.arange(parts), side), 1)).reshape(-1, 2)
    obs = pd.DataFrame({"cell": np.repeat(np.arange(cells.n_obs), parts)}, [f"b{i}" for i in range(len(places))])
    return anndata.AnnData(matrix, obs, cells.var, obsm={"spatial": 2 * places})


class Tissue(Study):
    def __init__(self, factory):
        super().__init__(factory, "--spots", 1600, "--slices", 1, "--spot-counts", 80, *SIZES)
        self.bins = cut(self.load("spots"), 4)
        self.path = self.save(self.bins)
        self.of_bins = self.truth.to_numpy()[self.bins.obs["cell"]]

    def error(self, fractions):
        return np.nanmean((fractions - self.of_bins) ** 2) ** 0.5


@pytest.fixture(scope="module")
def tissue(tmp_path_factory):
    return Tissue(tmp_path_factory)


@pytest.fixture(scope="module")
def found(tissue):
    return tissue.run(spots=tissue.path)


def test_it_finds_the_cells_and_gains_from_the_graph(tissue, found):
    scale = found.record["scale"]
    assert scale["kind"] == "bins smaller than a cell"
    assert 3 < scale["cell_width_in_pitches"] < 6.5
    assert scale["cell_width"] == {"data": pytest.approx(2 * scale["cell_width_in_pitches"])}
    assert "bins smaller than a cell" in found.stderr
    alone = tissue.run("--spatial-neighbours", 0, spots=tissue.path)
    assert tissue.error(found.fractions) < 0.7 * tissue.error(alone.fractions)
    assert tissue.run().record["scale"] == {"kind": "spots of whole cells"}


def test_the_intervals_and_the_verdict_hold(tissue, found):
    layers, filled = found.h5ad().layers, np.isfinite(found.fractions[:, 0])
    covered = ((layers["lower"] <= tissue.of_bins) & (tissue.of_bins <= layers["upper"]))[filled]
    assert covered.mean() > 0.9
    assert (layers["upper"] - layers["lower"])[filled].mean() < 0.45
    assert (found.record["reference_fit"], found.record["unknown_types"]) == ("good", [])
    other = Study(tissue.factory, "--spots", 100, "--seed", 9, *SIZES)
    assert tissue.run(spots=tissue.path, reference=other.load("reference")).record["reference_fit"] == "poor"


def test_a_missing_type_is_learned(tissue):
    cells, commonest = tissue.load("reference"), tissue.truth.mean().argmax()
    kept = cells[cells.obs["cell_type"] != tissue.truth.columns[commonest]].copy()
    result = tissue.run(spots=tissue.path, reference=kept)
    assert result.record["reference_fit"] == "partial"
    assert pd.Series(tissue.of_bins[:, commonest], result.table.index).corr(result.table["unknown 1"]) > 0.8


def test_niches_are_wider_than_cells(tissue, found):
    niches = found.h5ad().obs["niche"].to_numpy().reshape(-1, 16)
    x = tissue.bins.obsm["spatial"][::16]
    beside = np.flatnonzero(np.abs(np.diff(x, axis=0)).sum(1) == 8)
    types = tissue.truth.to_numpy().argmax(1)
    unlike = beside[types[beside] != types[beside + 1]]
    assert (niches[unlike, 5] == niches[unlike + 1, 5]).mean() > 0.6


def test_any_ranks_give_the_same_bytes_in_as_many_exchanges_whatever_the_reach(tissue, found):
    def messages(result):
        return next(stage for stage in result.record["stages"] if stage["name"] == "propagate")["by_rank"]["messages"]

    assert tissue.run(spots=tissue.path, ranks=3).csv == found.csv
    narrow, wide = (tissue.run(spots=cut(tissue.load("spots")[:800], side), ranks=2) for side in (2, 6))
    assert wide.record["scale"]["cell_width_in_pitches"] > 2 * narrow.record["scale"]["cell_width_in_pitches"]
    assert messages(narrow) == messages(wide)


def test_its_model_applies_again_in_any_unit(tissue, found, tmp_path):
    moved = tissue.bins.copy()
    moved.obsm["spatial"] = 4 * moved.obsm["spatial"] + 1024
    arguments = ["--model", found.folder / "model.h5ad", "--spatial", tissue.save(moved), "--out", tmp_path]
    again = Result(tmp_path, spotwise("deconvolve", *arguments))
    np.testing.assert_allclose(again.fractions, found.fractions, atol=1e-5)
    assert again.record["reference_fit_details"] == found.record["reference_fit_details"]


def test_empty_space_stays_empty(tissue):
    bins = tissue.bins.copy()
    hole = np.hypot(*(bins.obsm["spatial"] - bins.obsm["spatial"].mean(0)).T) < 60
    bins.X = sp.csr_matrix(bins.X.multiply(~hole[:, None]))
    result = tissue.run(spots=bins)
    np.testing.assert_array_equal(np.isnan(result.fractions[:, 0]), np.ravel(bins.X.sum(1)) == 0)
    assert set(result.h5ad().obs["niche"][hole]) == {"none"}


def test_stripes_of_efficiency_do_not_show(tissue, found):
    bins, random = tissue.bins.copy(), np.random.default_rng(1)
    row = np.unique(bins.obsm["spatial"][:, 1], return_inverse=True)[1]
    faint = (random.random(row.max() + 1) < 0.3)[row]
    counts = bins.X.tocoo()
    counts.data = random.binomial(counts.data.astype(int), np.where(faint, 0.5, 1)[counts.row]).astype("f4")
    bins.X = counts.tocsr()
    striped = tissue.run(spots=bins).fractions
    change = np.c_[striped - found.fractions, striped.max(1) - found.fractions.max(1)]
    contrast = np.abs(np.nanmean(change[faint], 0) - np.nanmean(change[~faint], 0))
    assert contrast[:-1].max() < 0.01, "a type's map is striped"
    assert contrast[-1] < 0.05, "faint rows are much less sure"


def test_atlas_finds_the_effects_in_their_types(tmp_path):
    sizes = ["--spots", 8000, "--spot-counts", 200, "--effect-genes", 40]
    spotwise("simulate", "--study", "--out", tmp_path, *SIZES, *sizes)
    for path in pd.read_csv(tmp_path / "samples.csv")["path"]:
        cut(anndata.read_h5ad(tmp_path / path), 4).write_h5ad(tmp_path / path)
    inputs = ["--reference", tmp_path / "reference.h5ad", "--samples", tmp_path / "samples.csv"]
    spotwise("atlas", *inputs, "--out", tmp_path / "out", *QUICK, "--tiles", 20)
    assert json.loads((tmp_path / "out/run.json").read_text())["scale"]["kind"] == "bins smaller than a cell"
    tests = pd.read_csv(tmp_path / "out/tests.tsv", sep="\t").merge(pd.read_csv(tmp_path / "effects.csv"), how="left")
    assert (tests["p"][tests["log2_fold"].isna()] < 0.05).mean() < 0.08
    calls = tests[tests["q"] < 0.05]
    right = calls[calls["estimate"] * calls["log2_fold"] > 0]
    assert len(right) > max(15, 0.85 * len(calls))


def test_bins_taken_for_cells_keep_their_wide_niches(tissue, found):
    labelled = tissue.run("--mode", "cells", "--leak-rounds", 3, spots=tissue.path)
    assert labelled.h5ad().obs["niche"].equals(found.h5ad().obs["niche"])
    assert "--leak-rounds has no effect" in labelled.stderr


@pytest.mark.parametrize("ranks", [1, 3])
def test_its_tables_are_compressed_and_sum_to_one(tmp_path_factory, ranks):
    """They have more chunks than one node of HDF5's index holds."""
    sizes = ["--types", 130, "--genes", 400, "--reference-cells", 1300, "--cells-per-spot", 1, "--spot-counts", 100]
    cells = Study(tmp_path_factory, "--spots", 4300, "--slices", 1, *sizes)
    result = cells.run("--sample-spots", 400, "--epochs", 3, spots=cut(cells.load("spots"), 4), ranks=ranks)
    with h5py.File(result.folder / "result.h5ad", "r+") as file:
        for table in (file["X"], *file["layers"].values()):
            assert table.id.get_num_chunks() > 64
            assert table.id.get_storage_size() < 0.45 * table.nbytes
        np.testing.assert_allclose(file["X"][-3000::7], result.fractions[-3000::7], atol=1e-6)
        anndata.io.write_elem(file, "uns/added", np.arange(10**6))
    data = result.h5ad()
    np.testing.assert_allclose(data.X, result.fractions, atol=1e-6)
    filled = data[data.obs["total_counts"] > 0]
    for table in (filled.X, *(filled.layers[name] for name in ("gcn", "likelihood", "rna"))):
        assert (table.sum(1) == 1).all() and table.min() >= 0
    assert ((filled.layers["lower"] <= filled.X) & (filled.layers["upper"] >= filled.X)).all()
