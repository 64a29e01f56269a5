"""Tissues that a platform factor alone gets wrong, with known truth."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from conftest import Result, Study, spotwise


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return Study(tmp_path_factory, "--spots", 3000, "--types", 6, "--genes", 600, "--reference-cells", 600)


def test_a_slices_gene_efficiencies_invent_little_difference(large):
    spots = large.load("spots")
    rng = np.random.default_rng(0)
    second = np.arange(spots.n_obs) % 2
    efficiency = np.minimum(0.3 * rng.lognormal(0, 0.7, (2, spots.n_vars)), 1)
    spots.X = sp.csr_matrix(rng.binomial(spots.X.toarray().astype(int), efficiency[second]), dtype="float32")
    spots.obs["slice"] = pd.Categorical(second.astype(str))
    errors = large.run(spots=spots).fractions - large.truth.to_numpy()
    assert np.abs(errors[second == 0].mean(0) - errors[second == 1].mean(0)).max() < 0.1  # 0.38 if uncorrected


def test_a_real_difference_between_slices_is_kept(large):
    spots, truth = large.load("spots"), large.truth.to_numpy()[:, 0]
    rich = truth > truth.mean()
    spots.obs["slice"] = "one"
    together = large.run(spots=spots).fractions[:, 0]
    spots.obs["slice"] = pd.Categorical(rich.astype(str))
    apart = large.run(spots=spots).fractions[:, 0]
    gaps = [values[rich].mean() - values[~rich].mean() for values in (apart, together)]
    assert gaps[0] == pytest.approx(gaps[1], rel=0.1)


def test_absent_types_get_next_to_nothing(large):
    lacking = large.truth.to_numpy()[:, :2].sum(1) == 0
    assert large.run(spots=large.load("spots")[lacking].copy()).fractions[:, :2].sum(1).mean() < 0.03


def test_a_tissue_of_one_type_is_that_type(large):
    truth = large.truth.to_numpy()
    commonest = (truth == 1).sum(0).argmax()
    pure = large.load("spots")[truth[:, commonest] == 1].copy()
    assert large.run(spots=pure).fractions[:, commonest].mean() > 0.85


def test_a_clump_that_the_sample_missed_is_still_found(large, tmp_path):
    truth, spots = large.truth.to_numpy()[:, 0], large.load("spots")
    model = large.run(spots=spots[truth == 0].copy()).folder / "model.h5ad"
    done = spotwise("deconvolve", "--model", model, "--spatial", large.folder / "spots.h5ad", "--out", tmp_path)
    assert Result(tmp_path, done).fractions[truth > 0.8, 0].mean() > 0.5


def test_intervals_hold_the_estimate_and_most_of_the_truth(large):
    spots = large.load("spots")
    spots.X = sp.csr_matrix(sp.diags((np.arange(spots.n_obs) > 0).astype("float32")) @ spots.X)
    result, truth = large.run(spots=spots).h5ad(), large.truth.to_numpy()[1:]
    assert np.isnan([result.layers["lower"][0], result.layers["upper"][0]]).all()
    lower, estimate, upper = result.layers["lower"][1:], result.X[1:], result.layers["upper"][1:]
    assert ((lower >= 0) & (lower <= estimate) & (estimate <= upper) & (upper <= 1)).all()
    assert ((lower <= truth) & (truth <= upper))[truth > 0].mean() > 0.85
    assert (upper - lower).mean() < 0.5
