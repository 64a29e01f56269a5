"""Samples of one donor count once, whatever their column is called."""

import anndata
import numpy as np
import pandas as pd
import pytest
from conftest import spotwise
from test_atlas import experiment  # noqa: F401
from test_designs import study  # noqa: F401
from test_dsection import QUICK, Mixtures, dsection  # noqa: F401


@pytest.fixture(scope="module")
def sliced(experiment, tmp_path_factory):  # noqa: F811
    """Two donors a condition, each cut into three samples. `case` names them."""
    folder, rows = tmp_path_factory.mktemp("sliced"), []
    for donor in experiment.sheet.iloc[[0, 1, 4, 5]].itertuples():
        for part in range(3):
            path = folder / f"{donor.sample}-{part}.h5ad"
            anndata.read_h5ad(donor.path)[part::3].copy().write_h5ad(path)
            rows.append({"sample": path.stem, "path": path, "condition": donor.condition, "case": donor.sample})
    return pd.DataFrame(rows)


def briefly(study, *options, **how):  # noqa: F811
    return study.run("--burn-in", 1, "--draws", 4, "--max-draws", 4, *options, **how)


@pytest.mark.parametrize("name", ["patient", "Subject ID", "mouse_id", "Individual", "animal.no"])
def test_the_usual_names_give_the_donors(study, name):  # noqa: F811
    result = study.quickly(sheet=study.sheet.assign(**{name: [*"aabbccdd"]}))
    assert list(result["replicates"]["replicate"]) == [*"abcd"]
    assert f"design: 4 replicates (2 control, 2 treated), unpaired; the column '{name}' gives" in result.stderr


def test_donors_under_another_name_must_be_declared_or_dismissed(study, sliced):  # noqa: F811
    message = briefly(study, sheet=sliced.assign(day=[*"xy"] * 6), status=2)
    assert "--replicate-key 'case'" in message and "--replicate-key sample" in message
    assert len(briefly(study, "--replicate-key", "case", sheet=sliced)["replicates"]) == 4
    assert len(briefly(study, "--replicate-key", "sample", sheet=sliced)["replicates"]) == 12


def test_a_column_that_groups_unrelated_samples_is_let_be(study):  # noqa: F811
    result = study.quickly(sheet=study.sheet.assign(cage=[*"aabbccdd"], sex=[*"fmfmfmfm"]))
    assert len(result["replicates"]) == 8


def test_two_columns_of_donors_must_agree(study, tmp_path):  # noqa: F811
    sheet = study.sheet.assign(replicate=[1, 2] * 4, patient=[*"aabbccdd"])
    assert "'replicate' and 'patient' disagree" in study.run(sheet=sheet, status=2)
    arguments = study.arguments(tmp_path, "--replicate-key", "patient", sheet=sheet)[1:]
    del arguments[4:6]  # --out
    assert "4 replicates (2 control, 2 treated)" in spotwise("check", *arguments).stdout


@pytest.fixture
def arrays(dsection, tmp_path):  # noqa: F811
    """Runs on tables whose sample j has the profiles of `donors[j]`, with a sheet of `columns`."""

    def run(mixtures, donors, columns, *options, **how):
        random = np.random.default_rng(1)
        own = random.normal(0, 2, (len(mixtures.x), max(donors) + 1))[:, donors]
        expression = mixtures.expression + own + random.normal(0, 0.1, own.shape)
        pd.DataFrame(columns).to_csv(tmp_path / "sheet.csv", index=False)
        return dsection(expression, mixtures.prior, "--samples", tmp_path / "sheet.csv", *QUICK, *options, **how)

    return run


def calls(result):
    between = result.tests.query("contrast == 'treated-control' and q < 0.05")
    right = (between["cell_type"] == "B") & (between["gene"].str[1:].astype(int) < 30)
    return right.sum(), (~right).sum()


def test_dsection_counts_a_donors_arrays_once(arrays):
    mixtures, donors = Mixtures(samples=20, genes=300, changed=30), np.repeat(np.arange(20), 3)
    mixtures.expression, mixtures.prior = mixtures.expression.iloc[:, donors], mixtures.prior.iloc[:, donors]
    declared = arrays(mixtures, donors, {"patient": donors})
    assert "20 replicates (10 control, 10 treated)" in declared.record["design"]
    assert declared.proportions.shape[1] == 60
    right, wrong = calls(declared)
    assert right > 20 and wrong <= 5
    assert calls(arrays(mixtures, donors, {"tube": donors}, "--replicate-key", "sample"))[1] > 50
    assert "--replicate-key 'tube'" in arrays(mixtures, donors, {"tube": donors}, status=2)
    assert arrays(mixtures, donors, {"patient": donors}, ranks=2).files == declared.files


@pytest.mark.parametrize(
    ("column", "groups", "options"),
    [("donor", np.arange(32) // 2, []), ("batch", np.arange(32) // 16, ["--covariates", "batch"])],
)
def test_dsection_pairs_donors_and_adjusts_for_covariates(arrays, column, groups, options):
    mixtures = Mixtures(samples=32, genes=300, changed=30)
    plain, adjusted = (arrays(mixtures, groups, {column: groups}, *o) for o in (["--replicate-key", "sample"], options))
    errors = [result.tests.query("contrast == 'treated-control'")["se"].median() for result in (plain, adjusted)]
    assert errors[1] < 0.9 * errors[0]
    right, wrong = calls(adjusted)
    assert right > 20 and wrong <= 5
    assert set(adjusted.tests.query("contrast == 'treated-control'")["method"]) == {"permutation"}


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"donor": range(11)}, [], "--samples has 11 rows"),
        ({"condition": ["treated", "control"] * 6}, [], "the condition 'treated' in row 1"),
        ({"donor": [*"abababcdcdcd"]}, [], "too few replicates"),
        ({"site": [*"xy"] * 6}, ["--covariates", "site"], "confounded with 'site'"),
        ({"donor": range(12)}, ["--test", "manual"], "knows no replicates"),
    ],
)
def test_dsection_refuses_a_sheet_that_does_not_serve(arrays, columns, options, cause):
    assert cause in arrays(Mixtures(samples=12, genes=12, changed=0), range(12), columns, *options, status=2)
