"""A type that the reference lacks gets a column of its own, which works like any other."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from conftest import QUICK, Result, Study, refusal, spotwise


def without(cells, *types):
    return cells[~cells.obs["cell_type"].isin(types)].copy()


def unknown_columns(result):
    return [name for name in result.table if name.startswith("unknown")]


@pytest.fixture(scope="module")
def lacking(study):
    return study.save(without(study.load("reference"), "type3"))


@pytest.fixture(scope="module")
def found(study, lacking):
    return study.run(reference=lacking)


def test_a_whole_reference_gets_none(clean):
    assert unknown_columns(clean) == clean.record["unknown_types"] == []


def test_a_lacking_type_comes_back_unasked_with_its_genes(study, clean, found):
    assert unknown_columns(found) == ["unknown 1"]
    assert study.rmse(found.table[["type1", "type2", "unknown 1", "type4"]].to_numpy()) < 1.3 * study.rmse(
        clean.fractions
    )
    (unknown,) = found.record["unknown_types"]
    assert unknown["share_of_cells"] == pytest.approx(found.table["unknown 1"].mean(), abs=1e-3)
    cells = study.load("reference")
    means = cells[:, unknown["genes"][:5]].to_df().groupby(cells.obs["cell_type"], observed=True).mean()
    assert (means.idxmax() == "type3").all()
    assert found.record["reference_fit"] == "partial"
    assert unknown["genes"][0] in found.stderr
    assert "organ" not in found.stderr

    lower, upper = (found.h5ad().to_df(end)["unknown 1"] for end in ("lower", "upper"))
    assert study.truth["type3"].between(lower, upper).mean() > 0.85
    assert (upper - lower).mean() < 0.5


@pytest.mark.parametrize("count", [0, 1, 3])
def test_so_many_are_learned_as_are_asked_for(study, lacking, count):
    result = study.run("--unknown-types", count, reference=lacking)
    assert unknown_columns(result) == [f"unknown {n + 1}" for n in range(count)]
    assert result.record["reference_fit"] == "partial"
    np.testing.assert_allclose(result.fractions.sum(axis=1), 1, atol=1e-4)


def test_ranks_and_threads_change_no_byte(study, lacking, found):
    assert study.run(reference=lacking, ranks=3).csv == found.csv
    assert study.run(reference=lacking, threads=3).csv == found.csv


def test_a_saved_model_keeps_it(study, found, tmp_path):
    arguments = ["--model", found.folder / "model.h5ad", "--spatial", study.folder / "spots.h5ad", "--out", tmp_path]
    again = Result(tmp_path, spotwise("deconvolve", *arguments))
    assert again.csv == found.csv
    assert again.record["unknown_types"] == found.record["unknown_types"]


def test_the_references_own_unknown_type_keeps_its_name(study):
    cells = without(study.load("reference"), "type3")
    cells.obs["cell_type"] = cells.obs["cell_type"].astype(str).replace({"type1": "unknown 1"})
    result = study.run("--unknown-types", 1, reference=cells)
    assert result.table["unknown 1"].corr(study.truth["type1"]) > 0.8
    assert result.table["unknown 2"].corr(study.truth["type3"]) > 0.8


def test_its_cells_are_labelled_grouped_and_given_their_counts(study, lacking, tmp_path):
    cells = study.load("reference")
    cells.obsm["spatial"] = np.random.default_rng(0).random((cells.n_obs, 2))
    (tmp_path / "groups.csv").write_text("type1,both\nunknown 1,both\n")
    options = ["--unknown-types", 1, "--mode", "cells", "--split-counts", "--type-groups", tmp_path / "groups.csv"]
    result = study.run(*options, reference=lacking, spots=cells)
    truth = cells.obs["cell_type"].astype(str).replace({"type3": "unknown 1"})
    assert (result.h5ad().obs["first_type"].astype(str) == truth).mean() > 0.95
    both = anndata.read_h5ad(result.folder / "groups.h5ad").to_df()["both"]
    np.testing.assert_allclose(both, result.table["type1"] + result.table["unknown 1"], atol=1e-5)
    own = anndata.read_h5ad(result.folder / "counts-unknown_1.h5ad").X
    assert own[(truth == "unknown 1").to_numpy()].sum() > 0.8 * own.sum()


def test_an_atlas_finds_the_genes_that_change_in_it(tmp_path):
    sizes = ["--spots", 3000, "--types", 4, "--genes", 300, "--reference-cells", 400, "--spot-counts", 1500]
    spotwise("simulate", "--study", "--out", tmp_path, *sizes, "--effect-genes", 40)
    without(anndata.read_h5ad(tmp_path / "reference.h5ad"), "type3").write_h5ad(tmp_path / "lacking.h5ad")
    inputs = ["--reference", "lacking.h5ad", "--samples", "samples.csv", "--unknown-types", 1, *QUICK, "--tiles", 20]
    spotwise("atlas", *inputs, "--out", "out", "--burn-in", 5, "--draws", 5, "--max-draws", 5, cwd=tmp_path)
    tests, effects = pd.read_csv(tmp_path / "out/tests.tsv", sep="\t"), pd.read_csv(tmp_path / "effects.csv")
    called = set(tests.query("cell_type == 'unknown 1' and q < 0.05")["gene"])
    changed = set(effects.query("cell_type == 'type3'")["gene"])
    assert len(called & changed) >= len(changed) / 2
    assert len(called - changed) <= 2


@pytest.mark.parametrize("genes", [["MT-CO1", "MT-CO2", "MT-ND1", "MT-CYB"], ["HBA1", "HBA2", "HBB", "HBD"]])
def test_stress_and_blood_make_none(study, genes):
    cells, spots = study.load("reference"), study.load("spots")
    cells.var_names = spots.var_names = [*genes, *spots.var_names[len(genes) :]]
    counts, band = spots.X.toarray(), spots.obsm["spatial"][:, 0] < np.quantile(spots.obsm["spatial"][:, 0], 0.3)
    counts[band, : len(genes)] += np.round(counts[band].sum(axis=1, keepdims=True) / 5)
    spots.X = sp.csr_matrix(counts)
    result = study.run(reference=cells, spots=spots)
    assert unknown_columns(result) == []
    assert result.record["reference_fit"] == "good"


def test_the_paper_preset_refuses_them(study, tmp_path):
    done = spotwise(*study.arguments(tmp_path, "--preset", "paper", "--unknown-types", 1), status=2)
    assert "--unknown-types" in refusal(done)


@pytest.mark.parametrize(("spots", "counts"), [(4000, 10), (60, 10), (60, 30)])
def test_counting_noise_makes_none(tmp_path_factory, spots, counts):
    result = Study(tmp_path_factory, "--spots", spots, "--spot-counts", counts, "--genes", 600, "--seed", 7).run()
    assert unknown_columns(result) == []
    assert result.record["reference_fit_details"]["missing_type_chance"] < 0.3
