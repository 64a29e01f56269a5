"""A saved model deconvolves new slices."""

import shutil

import anndata
import h5py
import numpy as np
import pytest
from conftest import Result, refusal, spotwise


@pytest.fixture
def apply(study, clean, tmp_path):
    def run(*options, model=clean.folder / "model.h5ad", spots=None, status=0, **how):
        spatial = study.save(spots.copy()) if spots else study.folder / "spots.h5ad"
        arguments = ["deconvolve", "--model", model, "--spatial", spatial, "--out", tmp_path / "out", *options]
        done = spotwise(*arguments, status=status, **how)
        return refusal(done) if status else Result(tmp_path / "out", done)

    return run


def test_it_repeats_the_run_that_learned_it(clean, apply):
    result = apply(ranks=2)
    assert result.csv == clean.csv
    assert all(result.record[key] == clean.record[key] for key in ("options", "test", "genes"))


def test_it_keeps_its_settings(study, apply):
    learned = study.run("--embedding", "svd", "--spatial-neighbours", 3, "--gcn-weight", 0.6, "--solve-steps", 7)
    assert apply(model=learned.folder / "model.h5ad").csv == learned.csv
    assert "--seed is fixed by the --model" in apply("--seed", 1, status=2)
    assert "only one of --reference" in apply("--reference", study.folder / "reference.h5ad", status=2)


def stages(result):
    return {stage["name"] for stage in result.record["stages"]}


def test_without_the_gcn_the_likelihood_answers_and_no_network_is_trained(study, clean, apply):
    alone = study.run("--gcn-weight", 0)
    assert stages(clean) - stages(alone) == {"pseudo-spots", "embed", "train", "pyramid", "link", "propagate"}
    assert np.array_equal(alone.h5ad().X, clean.h5ad().layers["likelihood"])
    assert set(alone.h5ad().layers) == set(clean.h5ad().layers) - {"gcn"}
    assert apply(model=alone.folder / "model.h5ad", ranks=2).csv == alone.csv


def test_without_the_embedding_no_autoencoder_is_trained(study, clean, apply):
    without = study.run("--embedding-weight", 0)
    assert stages(clean) - stages(without) == {"embed"}
    assert study.rmse(without.fractions) < 1.1 * study.rmse(clean.fractions)
    assert apply(model=without.folder / "model.h5ad", ranks=2).csv == without.csv


def test_it_serves_a_slice_that_it_never_saw(study, apply):
    spots = study.load("spots")
    first = study.run(spots=spots[:300].copy())
    second = apply(model=first.folder / "model.h5ad", spots=spots[300:, ::-1])
    assert study.rmse(np.vstack([first.fractions, second.fractions])) < 0.5 * study.rmse(0.25)


def test_rare_genes_may_be_missing_and_common_ones_may_not(study, clean, apply):
    spots = study.load("spots")
    by_count = np.argsort(np.ravel(spots.X.sum(0)))
    result = apply(spots=spots[:, by_count[20:]])
    assert "of the counts" in result.record["warnings"][0]
    assert np.abs(result.fractions - clean.fractions).mean() < 0.01
    assert "learn a model for it" in apply(spots=spots[:, by_count[:-20]], status=2)


def test_it_opens_in_anndata(clean):
    model = anndata.read_h5ad(clean.folder / "model.h5ad")
    assert (list(model.obs_names), list(model.var_names)) == (clean.record["cell_types"], clean.record["genes"])
    assert model.var["platform"].gt(0).all()


@pytest.mark.parametrize(
    ("array", "value", "cause"),
    [
        ("uns/spotwise_model_version", 99, "format version 99"),
        ("uns/settings/hidden-width", 17, "damaged"),
        ("uns/settings/solve-steps", 1e12, "damaged"),
        ("var/shared_gene", 300, "damaged"),
        ("X", np.nan, "damaged"),
    ],
)
def test_a_changed_model_is_refused(study, clean, apply, tmp_path, array, value, cause):
    model = shutil.copy(clean.folder / "model.h5ad", tmp_path)
    with h5py.File(model, "r+") as file:
        file[array][0] = value
    assert cause in apply(model=model, status=2)
    assert "not a spotwise model" in apply(model=clean.folder / "result.h5ad", status=2)
