"""spotwise.atlas and spotwise.dsection give the commands' tables."""

import anndata
import numpy as np
import pandas as pd
import pytest
import spotwise
from conftest import QUICK, SIZES, command, read_fractions

pytestmark = pytest.mark.filterwarnings("ignore::spotwise.SpotwiseWarning")
CHAINS = {"tiles": 20, "burn_in": 20, "draws": 20, "max_draws": 20}


def assert_table(found, path, **layout):
    written = pd.read_csv(path, sep="\t", **layout)
    written = written.fillna({name: "" for name in found.select_dtypes(object)})
    pd.testing.assert_frame_equal(found, written, check_dtype=False, rtol=1e-5)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    command("simulate", "--study", *SIZES, out=folder, spots=1200, slices=4)
    inputs = {"reference": folder / "reference.h5ad", "samples": folder / "samples.csv"}
    command("atlas", **inputs, out=folder / "out", baseline="control", **QUICK, **CHAINS)
    return folder


@pytest.fixture
def samples(study):
    sheet = pd.read_csv(study / "samples.csv")
    parts = {row["sample"]: anndata.read_h5ad(study / row["path"]) for _, row in sheet.iterrows()}
    for _, row in sheet.iterrows():
        parts[row["sample"]].obs = parts[row["sample"]].obs.assign(**row.drop("path"))
    return parts


@pytest.mark.parametrize("joined", [False, True])
def test_atlas_gives_the_commands_tables(study, samples, joined, tmp_path):
    whole = anndata.concat(samples.values())
    # The samples' spots take turns, and the results must still go to the right rows.
    tissue = whole[np.arange(1200).reshape(4, 300).T.ravel()].copy() if joined else samples
    found = spotwise.atlas(tissue, anndata.read_h5ad(study / "reference.h5ad"), baseline="control", **QUICK, **CHAINS)
    for name in ("tests", "abundance", "replicates", "untested", "expression"):
        assert_table(getattr(found, name), study / f"out/{name}.tsv")
    assert_table(found.profiles, study / "out/profiles.tsv", index_col="gene")
    part = tissue if joined else samples["slice3"]
    assert np.allclose(part.obsm["spotwise"], read_fractions(study / "out").loc[part.obs_names], atol=1e-6)
    spotwise.report(part, tmp_path / "report.html")
    assert "log2 fold change" in (tmp_path / "report.html").read_text()
    assert f"{(found.tests['q'] < 0.05).sum()} for treated-control" in repr(found) and len(repr(found)) < 500
    assert spotwise.pl.volcano(found).axes[0].get_xlabel() == "log₂ fold change, treated-control"
    assert len(spotwise.pl.composition(tissue).axes[0].get_yticks()) == 4


def test_atlas_takes_a_model_and_fractions_that_exist(study, samples):
    model = spotwise.load_model(study / "out/model.h5ad")
    tissue = anndata.concat(samples.values())[::-1].copy()
    direct = spotwise.atlas(tissue, model, baseline="control", **CHAINS)
    tissue.obsm["mine"] = 3 * tissue.obsm["spotwise"].iloc[:, ::-1]
    given = spotwise.atlas(tissue, model, baseline="control", proportions="mine", **CHAINS)
    assert given.model is None
    # The direct run also draws on the likelihood's own fractions.
    pd.testing.assert_frame_equal(given.abundance, direct.abundance, atol=0.05)
    with pytest.raises(ValueError, match="go with deconvolving"):
        spotwise.atlas(tissue, model, proportions="mine", type_groups={"type1": "a", "type2": "a"})


@pytest.mark.parametrize("design", [{"contrast": "age", "covariates": ["condition"]}, {"region_key": "side"}])
def test_atlas_takes_the_commands_designs(study, samples, design, tmp_path):
    sheet = pd.read_csv(study / "samples.csv").assign(age=[30, 61.5, 44, 52], donor=[*"abcd"])
    for row in sheet.itertuples():
        data = samples[row.sample]
        data.obs = data.obs.assign(age=row.age, donor=row.donor, side=np.where(np.arange(300) < 140, "in", "out"))
        data.write_h5ad(tmp_path / row.path)
    sheet.to_csv(tmp_path / "samples.csv", index=False)
    named = {name: value if isinstance(value, str) else ",".join(value) for name, value in design.items()}
    model = study / "out/model.h5ad"
    command("atlas", model=model, samples=tmp_path / "samples.csv", out=tmp_path / "out", **named, **CHAINS)
    found = spotwise.atlas(anndata.concat(samples.values()), spotwise.load_model(model), **design, **CHAINS)
    for name in ("tests", "abundance", "replicates"):
        assert_table(getattr(found, name), tmp_path / f"out/{name}.tsv")


def test_donors_and_the_kinds_of_columns_are_taken_from_obs(study, samples, capsys):
    model = spotwise.load_model(study / "out/model.h5ad")
    tissue = anndata.concat(samples.values())
    donors = tissue.obs["sample"].astype(str)
    tissue.obs = tissue.obs.assign(sample=donors + np.tile([*"abc"], 400), case=donors, dose=np.repeat([5, 20], 600))
    with pytest.raises(ValueError, match="same 'case' are much more alike"):
        spotwise.atlas(tissue, model, **CHAINS)
    tissue.obs = tissue.obs.rename(columns={"case": "Patient"}).astype({"dose": "category"})
    found = spotwise.atlas(tissue, model, contrast="dose", **CHAINS)
    assert found.design.startswith("4 replicates (2 5, 2 20)") and found.design in capsys.readouterr().err
    assert "along 'dose'" in spotwise.atlas(tissue, model, contrast="dose", numeric=["dose"], **CHAINS).design
    assert set(spotwise.atlas(tissue, model, region_key="niche", niches=2, **CHAINS).tests["contrast"]) == {"2-1"}


def test_one_slice_needs_only_its_regions(study, samples):
    tissue = samples["slice1"]
    tissue.obs = pd.DataFrame({"depth": tissue.obsm["spatial"][:, 1] + 0.5}, tissue.obs_names)
    with pytest.warns(spotwise.SpotwiseWarning, match="that slice alone"):
        found = spotwise.atlas(tissue, spotwise.load_model(study / "out/model.h5ad"), region_key="depth", **CHAINS)
    assert set(found.tests["contrast"]) == {"depth"}


def test_a_sample_of_two_conditions_is_refused(study, samples):
    tissue = anndata.concat(samples.values())
    tissue.obs["sample"] = "all"
    with pytest.raises(ValueError, match="'all' has both 'control' and 'treated'"):
        spotwise.atlas(tissue, anndata.read_h5ad(study / "reference.h5ad"))


def test_two_objects_samples_of_one_name_are_refused(study, samples):
    samples["slice3"].obs["sample"] = "slice1"
    with pytest.raises(ValueError, match="two samples are named 'slice1'"):
        spotwise.atlas(samples, anndata.read_h5ad(study / "reference.h5ad"), sample_key="sample")


def test_dsection_gives_the_commands_tables(tmp_path):
    random = np.random.default_rng(0)
    names = [f"sample{n}" for n in range(12)]
    conditions = pd.Series(["control", "treated"] * 6, names)
    prior = pd.DataFrame(random.dirichlet([2, 2, 2], 12).T, ["a", "b", "c"], names)
    mixed = pd.DataFrame(random.gamma(2, 50, (40, 3)) @ prior.to_numpy(), [f"g{n}" for n in range(40)], names)
    mixed += random.uniform(0, 3, mixed.shape)
    for name, table in (("expression", mixed), ("proportions", prior)):
        table.set_axis(conditions, axis=1).to_csv(tmp_path / name, sep="\t")
    options = {"draws": 50, "burn_in": 50, "max_draws": 50}
    command(
        "dsection",
        "--unconstrained",
        expression=tmp_path / "expression",
        proportions=tmp_path / "proportions",
        out=tmp_path / "out",
        **options,
    )
    found = spotwise.dsection(mixed, prior.iloc[:, ::-1], conditions[::-1], unconstrained=True, **options)
    assert_table(found.tests, tmp_path / "out/tests.tsv")
    assert_table(found.expression, tmp_path / "out/expression.tsv")
    assert np.allclose(found.proportions[names], pd.read_csv(tmp_path / "out/proportions.tsv", sep="\t"), atol=1e-5)
    spotwise.report(found, tmp_path / "report.html")
    sheet = pd.DataFrame({"mouse": [*"abcdefghijab"]}, names)[::-1]
    assert spotwise.dsection(mixed, prior, conditions, samples=sheet, **options).design.startswith("10 replicates")
    mixed.iloc[3, 2] = np.nan
    with pytest.raises(ValueError, match="'g3'.*not a finite number"):
        spotwise.dsection(mixed, prior, conditions)
