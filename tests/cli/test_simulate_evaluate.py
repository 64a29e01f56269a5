import numpy as np
import pytest
from conftest import Study, refusal, spotwise
from scipy.spatial.distance import jensenshannon


def test_simulate_makes_the_sizes_asked_for(tmp_path_factory):
    options = ["--spots", 9001, "--slices", 3, "--types", 11, "--genes", 50, "--reference-cells", 120]
    study = Study(tmp_path_factory, *options, "--spot-counts", 40, "--cells-per-spot", 5)
    spots, reference = study.load("spots"), study.load("reference")
    assert (spots.shape, reference.shape, study.truth.shape) == ((9001, 50), (120, 50), (9001, 11))
    assert list(spots.obs["slice"].value_counts(sort=False)) == [3000, 3000, 3001]
    assert list(study.truth.columns) == sorted(set(reference.obs["cell_type"]))
    assert list(study.truth.index) == list(spots.obs_names)
    assert np.median(np.ravel(spots.X.sum(1))) == pytest.approx(40, abs=1)
    assert len(np.unique(np.c_[spots.obsm["spatial"], spots.obs["slice"].cat.codes], axis=0)) == 9001
    np.testing.assert_allclose(study.truth.sum(axis=1), 1)
    assert set(np.unique(study.truth)) == {0, 0.2, 0.4, 0.6, 0.8, 1}
    assert study.truth["type01"].autocorr() > 0.3


def test_simulate_follows_its_seed_alone(tmp_path):
    def truth(name, *options, **how):
        spotwise("simulate", "--out", tmp_path / name, "--spots", 700, "--genes", 30, *options, **how)
        return (tmp_path / name / "truth.csv").read_bytes()

    assert truth("a", threads=1) == truth("b", ranks=2, threads=2) != truth("c", "--seed", 1)


@pytest.fixture
def evaluate(tmp_path):
    def run(estimate, truth, **how):
        for name, text in {"estimate": estimate, "truth": truth}.items():
            (tmp_path / name).write_bytes(text.encode())
        return spotwise("evaluate", "--proportions", tmp_path / "estimate", "--truth", tmp_path / "truth", **how)

    return run


def scores(done):
    return {name: (float(rmse), float(jsd)) for name, rmse, jsd in map(str.split, done.stdout.splitlines()[1:])}


def test_evaluate_agrees_with_scipy(study, clean, evaluate):
    found = scores(evaluate(clean.csv.decode(), study.truth.iloc[::-1, ::-1].to_csv(), ranks=2))
    p, t = clean.fractions, study.truth.to_numpy()
    assert found["overall"] == pytest.approx((study.rmse(p), (jensenshannon(p, t, 2, axis=1) ** 2).mean()), abs=6e-5)
    for k, name in enumerate(study.truth.columns):
        expected = (((p - t)[:, k] ** 2).mean() ** 0.5, jensenshannon(p[:, k], t[:, k], 2) ** 2)
        assert found[name] == pytest.approx(expected, abs=6e-5)


def test_evaluate_matches_repeated_barcodes_and_counts_gaps_as_uniform(evaluate):
    truth = '\ufeffspot,a,b\r\n"x:1",100,0\r\ny:1,0,100\r\n,,\r\ny:2,100,0\r\ny:3,100,0\r\n'
    done = evaluate("spot,slice,b,a\n1,y,1,0\n1,x,0,1\n2,y,,\n", truth)
    assert scores(done)["overall"] == pytest.approx((0.125**0.5, 0.3113 / 2), abs=1e-4)
    assert "2 of 4 spots" in done.stderr


def test_a_column_that_the_truth_lacks_only_adds_to_the_error(evaluate):
    def rmse(estimate):
        return scores(evaluate(estimate, "spot,a,b\n1,1,0\n"))["overall"][0]

    assert rmse("spot,a,b\n1,0.8,0.2\n") == rmse("spot,a,b,c\n1,0.8,0.2,0\n") == 0.2
    assert rmse("spot,a,b,c\n1,0.7,0.2,0.1\n") == pytest.approx((0.14 / 2) ** 0.5, abs=1e-4)


@pytest.mark.parametrize(
    ("estimate", "cause"),
    [
        ("", "is empty"),
        ("spot,a,b\n", "no rows"),
        ("spot,a,b\n1,0.5\n", "has 2 fields"),
        ("spot,a,b\n1,half,0\n", "line 2 ('1'), column 2 ('a'): 'half' is not a number"),
        ("spot,a,b\n1,-1,2\n", "not a proportion"),
        ("spot,a,a\n1,0,1\n", "two columns"),
        ("spot,a,b\n1,0,1\n1,1,0\n", "two rows"),
        ("spot,c,d\n1,0,1\n", "share no cell type"),
        ("spot,a,b\n9,0,1\n", "not in the proportions"),
    ],
)
def test_evaluate_refuses(evaluate, estimate, cause):
    assert cause in refusal(evaluate(estimate, "spot,a,b\n1,1,0\n", status=2))
