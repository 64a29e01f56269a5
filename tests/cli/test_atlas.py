"""Which genes change, in which type, across a study."""

import json
import shutil
import subprocess

import anndata
import numpy as np
import pandas as pd
import pytest
from conftest import QUICK, command, refusal, snapshot, spotwise, wait_for

SIZES = ["--spots", 4000, "--types", 4, "--genes", 400, "--reference-cells", 400, "--spot-counts", 1500]


class Atlas:
    def __init__(self, out, done):
        self.out, self.stderr, self.record = out, done.stderr, json.loads((out / "run.json").read_text())
        self.files = {name: data for name, data in snapshot(out).items() if name.endswith(".tsv")}

    def __getitem__(self, name):
        return pd.read_csv(self.out / f"{name}.tsv", sep="\t")


class Experiment:
    def __init__(self, factory):
        self.factory, self.folder = factory, factory.mktemp("experiment")
        spotwise("simulate", "--study", "--out", self.folder, *SIZES, "--effect-genes", 40, "--abundance-fold", 6)
        self.sheet = pd.read_csv(self.folder / "samples.csv")
        self.sheet["path"] = [self.folder / path for path in self.sheet["path"]]
        self.effects = pd.read_csv(self.folder / "effects.csv")

    def arguments(self, out, *options, sheet=None):
        path = self.folder / "samples.csv"
        if sheet is not None:
            path = self.factory.mktemp("sheet") / "samples.csv"
            path.write_text(sheet if isinstance(sheet, str) else sheet.to_csv(index=False))
        inputs = ["--reference", self.folder / "reference.h5ad", "--samples", path]
        return ["atlas", *inputs, "--out", out, *QUICK, "--tiles", 20, *options]

    def run(self, *options, sheet=None, out=None, status=0, **how):
        out = out or self.factory.mktemp("atlas")
        done = spotwise(*self.arguments(out, *options, sheet=sheet), status=status, **how)
        return refusal(done) if status else Atlas(out, done)

    def quickly(self, *options, **how):
        """With the true proportions, and chains too short to trust."""
        return self.run(
            "--proportions", self.folder / "truth.csv", "--burn-in", 5, "--draws", 5, "--max-draws", 5, *options, **how
        )


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    return Experiment(tmp_path_factory)


@pytest.fixture(scope="module")
def whole(experiment):
    return experiment.run()


def test_it_finds_the_effects_in_their_types(experiment, whole):
    tests = whole["tests"].merge(experiment.effects, how="left")
    assert set(tests["contrast"]) == {"treated-control"}
    assert (tests["p"][tests["log2_fold"].isna()] < 0.05).mean() < 0.08
    calls = tests[tests["q"] < 0.05]
    right = calls[calls["estimate"] * calls["log2_fold"] > 0]
    assert len(right) > max(25, 0.85 * len(calls))
    assert np.median(right["estimate"] / right["log2_fold"]) == pytest.approx(1, abs=0.25)
    abundance = whole["abundance"].set_index("cell_type")
    assert abundance["p"].idxmin() == abundance["estimate"].idxmax() == "type1"


def test_the_profiles_are_near_the_truth_and_the_chains_converge(experiment, whole):
    truth = pd.read_csv(experiment.folder / "profiles.csv", index_col=0)
    expression, profiles = whole["expression"], whole["profiles"].set_index("gene")
    error = (expression[truth.columns] - truth).abs().mean(axis=1) / truth.mean(axis=1)
    assert error.median() < 0.15
    each = profiles.filter(like="E(type2,treated,")
    np.testing.assert_allclose(
        expression.filter(like="(type2,treated)"),
        np.c_[each.mean(axis=1), each.std(axis=1), [4] * len(each)],
        rtol=1e-3,
        atol=0.02,
    )
    assert list(whole["replicates"]["spots"]) == [500] * 8
    assert whole["replicates"]["r_hat"].max() <= 1.1
    assert "each sample counts as one" in whole.stderr


def test_fold_changes_have_errors_and_agree_with_the_profiles(experiment, whole):
    tests, levels = whole["tests"].merge(experiment.effects, how="left"), whole["expression"]
    assert whole["tests"].columns[-1] == "se"
    missed = (tests["estimate"] - tests["log2_fold"].fillna(0)).abs()
    assert (missed < 3 * tests["se"])[tests["log2_fold"].notna()].mean() > 0.85
    assert (missed < 3 * tests["se"])[tests["log2_fold"].isna()].all()
    assert (tests["estimate"] * tests["t"] >= 0).all()
    rows = tests[["gene", "cell_type"]].itertuples(index=False)
    folds = np.log2([levels[f"E({kind},treated)"][gene] / levels[f"E({kind},control)"][gene] for gene, kind in rows])
    assert (tests["estimate"] - folds).abs().quantile(0.99) < 0.6


def test_genes_beyond_the_chains_get_profiles_as_good(experiment, whole):
    truth = pd.read_csv(experiment.folder / "profiles.csv", index_col=0)
    errors = (whole["expression"][truth.columns] - truth).abs().mean(axis=1) / truth.mean(axis=1)
    assert len(errors) > 256 and errors.quantile(0.95) < 0.4


def test_every_gene_of_every_type_is_tested_or_has_a_reason(whole):
    untested = whole["untested"]
    assert len(whole["tests"]) + untested["cell_type"].notna().sum() + 4 * untested["cell_type"].isna().sum() == 4 * 400


def test_three_ranks_give_the_same_tables(experiment, whole):
    assert experiment.run(ranks=3).files == whole.files


def test_its_deconvolution_is_that_of_deconvolve_and_can_be_reused(experiment, whole, tmp_path):
    inputs = ["--reference", experiment.folder / "reference.h5ad", "--samples", experiment.folder / "samples.csv"]
    spotwise("deconvolve", *inputs, "--out", tmp_path, *QUICK)
    table = (tmp_path / "proportions.csv").read_bytes()
    assert table == (whole.out / "proportions.csv").read_bytes()
    reused = experiment.run("--proportions", tmp_path / "proportions.csv", out=tmp_path, ranks=2)
    both = reused["tests"].merge(whole["tests"], on=["gene", "cell_type"])
    assert np.corrcoef(both["t_x"], both["t_y"])[0, 1] > 0.99
    assert (tmp_path / "proportions.csv").read_bytes() == table
    assert "8 replicates (4 control, 4 treated)" in spotwise("check", *inputs).stdout


def test_it_resumes_among_the_chains(experiment, whole, tmp_path):
    with subprocess.Popen(command(*experiment.arguments(tmp_path)), stderr=subprocess.DEVNULL) as process:
        wait_for(process, tmp_path / "spotwise-checkpoint/replicates-0")
        while (tmp_path / "spotwise-checkpoint/replicates-0").stat().st_size < 60000:
            assert process.poll() is None
        process.kill()
    assert "--w0 was" in experiment.run("--resume", "--w0", 50, out=tmp_path, status=2)
    assert ".csv was" in experiment.run(
        "--resume", sheet=experiment.sheet.assign(condition=[*"abababab"]), out=tmp_path, status=2
    )
    resumed = experiment.run("--resume", out=tmp_path, ranks=3)
    assert resumed.files == whole.files
    assert resumed.record["resumed"]["spots"] == 4000
    assert 2 <= resumed.record["resumed"]["replicates"] < 8


def test_a_baseline_and_more_conditions(experiment):
    plain, flipped = experiment.quickly(), experiment.quickly("--baseline", "treated")
    assert set(flipped["tests"]["contrast"]) == {"control-treated"}
    np.testing.assert_allclose(flipped["tests"]["t"], -plain["tests"]["t"], rtol=1e-4)
    assert "have not converged" in plain.stderr
    sheet = experiment.sheet.assign(condition=[*"aaaabbcc"])
    assert set(experiment.quickly(sheet=sheet)["tests"]["contrast"]) == {"b-a", "c-a", "c-b"}
    assert set(experiment.quickly("--baseline", "b", sheet=sheet)["abundance"]["contrast"]) == {"a-b", "c-b"}


def test_pairing_removes_the_donors_variation(experiment, tmp_path):
    rng, sheet = np.random.default_rng(0), experiment.sheet.assign(replicate=[*"wxyzwxyz"])
    factors = {donor: rng.lognormal(0, 0.7, 400) for donor in "wxyz"}
    for row in sheet.itertuples():
        data = anndata.read_h5ad(row.path)
        data.X.data = np.round(data.X.data * factors[row.replicate][data.X.indices])
        data.write_h5ad(tmp_path / row.path.name)
    sheet["path"] = [tmp_path / path.name for path in sheet["path"]]
    paired, unpaired = (experiment.quickly(sheet=s) for s in (sheet, sheet.drop(columns="replicate")))
    assert (paired.record["paired"], unpaired.record["paired"]) == (True, False)
    found = [(run["tests"].merge(experiment.effects)["q"] < 0.05).sum() for run in (paired, unpaired)]
    assert found[0] > max(15, 1.25 * found[1])


def test_slices_of_one_donor_are_one_replicate(experiment):
    result = experiment.quickly(sheet=experiment.sheet.assign(replicate=[*"aabbccdd"]))
    assert list(result["replicates"]["spots"]) == [1000] * 4
    assert set(result["expression"]["N(type1,control)"]) == {2}


def test_designs_without_replication_give_what_they_can(experiment):
    single = experiment.quickly(sheet=experiment.sheet.assign(replicate=[*"aaaabbbb"]))
    assert single["tests"]["estimate"].notna().all() and single["tests"][["p", "q"]].isna().all(axis=None)
    assert single["expression"]["S(type1,control)"].gt(0).all()
    alone = experiment.quickly(sheet=experiment.sheet.drop(columns="condition"))
    assert alone["tests"].empty
    assert alone["untested"]["reason"][0] == "there is only one condition"


def test_a_type_that_a_condition_lacks_is_not_tested(experiment, tmp_path):
    truth = pd.read_csv(experiment.folder / "truth.csv")
    truth.loc[2000:, "type3"] = 0
    truth.to_csv(tmp_path / "given.csv", index=False)
    result = experiment.run("--proportions", tmp_path / "given.csv", "--draws", 5)
    assert "type3" not in set(result["tests"]["cell_type"])
    assert "'type3' is not tested in treated-control" in result.stderr


def test_a_sheet_from_a_spreadsheet(experiment):
    text = experiment.sheet.rename(columns=str.title).iloc[:, ::-1].assign(Notes="").to_csv(sep=";", index=False)
    saved = "\ufeffMy study;;;\n;;;\n" + text.replace(";", " ; ") + ";;;\n"
    assert experiment.quickly(sheet=saved.replace("\n", "\r\n")).files == experiment.quickly().files


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda sheet: sheet.drop(columns="path"),
            "needs the columns 'sample' and 'path', and has 'sample', 'condition'",
        ),
        (lambda sheet: sheet.assign(sample=[*"abcdefga"]), "line 9: the sample 'a' has a row already"),
        (lambda sheet: sheet.assign(path=sheet["path"][0]), "given twice"),
        (lambda sheet: sheet.assign(condition=[*"aaaabbb", ""]), "'slice8' has no condition"),
        (lambda sheet: sheet.assign(condition=[*"aaaAbbbb"]), "letter case"),
        (lambda sheet: sheet[:0], "lists no samples"),
    ],
)
def test_bad_sheets(experiment, change, cause):
    assert cause in experiment.run(sheet=change(experiment.sheet), status=2)


def test_bad_baselines_and_proportions_leave_earlier_results(experiment, whole, tmp_path):
    out = shutil.copytree(whole.out, tmp_path / "out")
    assert "conditions are 'control', 'treated'" in experiment.run("--baseline", "ctrl", out=out, status=2)
    truth = pd.read_csv(experiment.folder / "truth.csv")
    for table, cause in [
        (truth.rename(columns={"type2": "other"}), "'other', which is no cell type"),
        (truth.assign(slice="elsewhere"), "no row for most spots"),
        (pd.concat([truth, truth[:1]]), "two rows for the spot"),
        (truth[503:], "the replicate 'slice1' has 0 spots"),
    ]:
        table.to_csv(tmp_path / "given.csv", index=False)
        assert cause in experiment.run("--proportions", tmp_path / "given.csv", out=out, status=2, ranks=2)
    assert snapshot(out) == snapshot(whole.out)


def test_a_stored_model_stands_in_for_the_reference(experiment, whole, tmp_path):
    inputs = ["--model", whole.out / "model.h5ad", "--samples", experiment.folder / "samples.csv"]
    result = Atlas(tmp_path, spotwise("atlas", *inputs, "--tiles", 20, "--out", tmp_path))
    assert (tmp_path / "proportions.csv").read_bytes() == (whole.out / "proportions.csv").read_bytes()
    both = result["tests"].merge(whole["tests"], on=["gene", "cell_type"])
    assert len(both) > 0.98 * len(whole["tests"])
    assert np.corrcoef(both["t_x"], both["t_y"])[0, 1] > 0.99
    assert "8 replicates" in spotwise("check", *inputs).stdout


def test_shallow_treated_slices_make_no_discoveries(tmp_path):
    sizes = ["--spots", 48_000, "--types", 5, "--genes", 500, "--spot-counts", 200, "--reference-cells", 1000]
    spotwise("simulate", "--study", "--out", tmp_path, *sizes, "--effect-genes", 0, "--donor-spread", 0.05)
    rng = np.random.default_rng(0)
    for number in range(5, 9):
        spots = anndata.read_h5ad(tmp_path / f"slice{number}.h5ad")
        spots.X.data = rng.binomial(spots.X.data.astype(int), 0.1).astype("float32")
        spots.write_h5ad(tmp_path / f"slice{number}.h5ad")
    options = [
        "--reference",
        "reference.h5ad",
        "--samples",
        "samples.csv",
        "--burn-in",
        1,
        "--draws",
        4,
        "--max-draws",
        4,
    ]
    tests = Atlas(tmp_path / "out", spotwise("atlas", *options, *QUICK, "--out", "out", cwd=tmp_path))["tests"]
    assert len(tests) > 1000
    assert (tests["q"] < 0.05).sum() <= 2
    assert (tests["p"] < 0.05).mean() < 0.08
