"""Tissues that a platform factor alone gets wrong, with known truth."""

import anndata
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


def test_rarer_types_keep_their_share_beside_a_dominant_one(large):
    truth = large.truth.to_numpy()
    commonest = (truth >= 0.6).sum(0).argmax()
    rich = truth[:, commonest] >= 0.6
    estimated, true = large.run(spots=large.load("spots")[rich].copy()).fractions.mean(0), truth[rich].mean(0)
    assert (true >= 0.01).sum() >= 4
    assert (estimated / true)[true >= 0.01].min() > 0.5


def test_an_absent_type_is_not_invented_from_genes_that_the_platform_favours(large):
    reference, spots = large.load("reference"), large.load("spots")
    counts = spots.X.toarray()
    favoured = np.argsort(-counts.sum(0))[20:30]
    counts[:, favoured] *= 8
    spots.X = sp.csr_matrix(counts)
    phantom = reference[::10].copy()
    cells = phantom.X.toarray()
    cells[:, favoured] *= 50
    phantom.X, phantom.obs["cell_type"] = sp.csr_matrix(cells), "phantom"
    result = large.run(reference=anndata.concat([reference, phantom], index_unique="-"), spots=spots)
    assert result.table["phantom"].mean() < 0.02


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
    assert ((lower <= truth) & (truth <= upper)).mean() > 0.88
    assert (upper - lower).mean() < 0.3


def test_intervals_widen_with_fewer_counts_a_like_type_and_a_worse_fit(large):
    reference, spots = large.load("reference"), large.load("spots")
    labels = reference.obs["cell_type"].astype(str)
    labels[labels.index[labels == "type1"][::2]] = "twin"
    reference.obs["cell_type"] = labels
    rng, counts, group = np.random.default_rng(0), spots.X.toarray().astype(int), np.arange(spots.n_obs) % 10
    counts[group == 0] = rng.binomial(counts[group == 0], 0.05)
    counts[group == 1] = rng.permuted(counts[group == 1], axis=1)
    spots.X = sp.csr_matrix(counts)
    result = large.run("--unknown-types", 0, reference=reference, spots=spots).h5ad()
    width = pd.DataFrame(result.layers["upper"] - result.X, columns=result.var_names)
    width = width.where((result.X > 0.15) & (result.X < 0.25))
    plain = width[group > 1].mean()
    assert width[group == 0]["type3"].mean() > 1.2 * plain["type3"]
    assert width[group == 1]["type3"].mean() > 1.2 * plain["type3"]
    assert plain["twin"] > 1.2 * plain["type3"]
