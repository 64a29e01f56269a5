import anndata
import numpy as np
import pandas as pd
import pytest
import spotwise
from conftest import QUICK, command, read_fractions


@pytest.fixture
def means(reference):
    return reference.to_df().groupby(reference.obs["cell_type"].astype(str)).mean().T.astype(float)


@pytest.fixture
def markers(means):
    return {name: list((means[name] / (means.mean(axis=1) + 0.5)).nlargest(8).index) for name in means}


def test_each_form_gives_what_the_command_does(files, tissue, means, markers, tmp_path):
    pairs = pd.DataFrame([(name, gene) for name in markers for gene in markers[name]], columns=["cell_type", "gene"])
    means.to_csv(profiles := tmp_path / "profiles.csv")
    pairs.to_csv(listed := tmp_path / "markers.csv")
    forms = {
        "profiles": [profiles, means, means.T, means.reset_index()],
        "markers": [listed, markers, pairs],
        "types": [4, np.int32(4)],
    }
    for way, given in forms.items():
        command("deconvolve", spatial=files / "spots.h5ad", out=tmp_path / way, **{way: given[0]}, **QUICK)
        for form in given:
            spotwise.deconvolve(tissue, **{way: form}, **QUICK, progress=False)
            pd.testing.assert_frame_equal(
                tissue.obsm["spotwise"], read_fractions(tmp_path / way), atol=1e-5, check_dtype=False, check_names=False
            )


def test_types_from_the_tissue_are_saved_reported_and_applied_again(tissue, reference, tmp_path):
    spotwise.deconvolve(tissue, reference, **QUICK, progress=False)
    model = spotwise.deconvolve(tissue, types=4, **QUICK, progress=False)
    assert "spotwise_lower" not in tissue.obsm
    tissue.write_h5ad(tmp_path / "saved.h5ad")
    saved = anndata.read_h5ad(tmp_path / "saved.h5ad")
    assert saved.uns["spotwise"]["reference_fit"] == "not judged"
    name, gene = saved.uns["spotwise"]["top_genes"][0]
    spotwise.report(saved, tmp_path / "report.html")
    assert f"The top genes of {name} are {gene}" in (tmp_path / "report.html").read_text()
    model.predict(saved, progress=False)
    pd.testing.assert_frame_equal(saved.obsm["spotwise"], tissue.obsm["spotwise"])


def test_refusals_name_the_ways(tissue, reference, means, markers):
    for given, cause in (
        ({}, "reference .* profiles .* markers .* types"),
        ({"reference": reference, "types": 3}, "only one"),
        ({"profiles": np.log1p(means / means.sum() * 1e4)}, "log values"),
        ({"markers": {**markers, "T": []}}, "marker of 'T'"),
        ({"markers": means}, "cell_type and gene"),
        ({"types": 1}, "from 2 to"),
    ):
        with pytest.raises(spotwise.InputError, match=cause):
            spotwise.deconvolve(tissue, **given, progress=False)
