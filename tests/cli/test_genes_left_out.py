"""Genes that follow a tissue's state, and those that the user names, have no say."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from conftest import refusal, spotwise


def with_genes(data, names, shares):
    """Adds genes that together have those shares of each row's counts."""
    means = np.outer(np.ravel(data.X.sum(1)) * shares / (1 - shares), np.ones(len(names)) / len(names))
    counts = sp.hstack([data.X, np.random.default_rng(0).poisson(means)], "csr", "f4")
    return anndata.AnnData(counts, data.obs, pd.DataFrame(index=[*data.var_names, *names]), obsm=data.obsm)


def run_with_a_band(study, names, *options, by_type=(0.01, 0.02, 0.005, 0.025), **how):
    cells, spots = study.load("reference"), study.load("spots")
    cells = with_genes(cells, names, np.array(by_type)[cells.obs["cell_type"].cat.codes])
    spots = with_genes(spots, names, np.where(np.arange(spots.n_obs) < 200, 0.5, 0.02))
    return study.run(*options, reference=cells, spots=spots, **how)


@pytest.mark.parametrize(
    "names",
    [
        ["MT-CO1", "MT-ND4L", "MT-RNR2"],
        ["mt.Co1", "mm10___mt-Nd1", "mt:CoII"],
        ["COX1", "ND4", "CYTB"],
        ["ENSG00000198804.2", "ENSMUSG00000064351", "ENSG00000228253"],
    ],
    ids=lambda names: names[0],
)
def test_mitochondrial_genes_change_nothing(study, clean, names):
    result = run_with_a_band(study, names)
    assert result.csv == clean.csv
    assert result.record["reference_fit"] == "good"
    assert "3 mitochondrial genes are left out" in result.record["choices"]


def test_haemoglobin_is_left_out_unless_the_reference_has_red_cells(study, clean):
    names = ["HBB", "Hba-a1", "ENSG00000188536"]
    result = run_with_a_band(study, names, ranks=2)
    assert np.abs(result.fractions - clean.fractions).mean() < 0.005
    assert result.record["reference_fit"] == "good"
    assert set(names) <= set(run_with_a_band(study, names, by_type=(0.01, 0.01, 0.6, 0.01)).record["genes"])


def test_genes_of_like_names_stay(study):
    names = ["MT1A", "MTOR", "HBEGF", "HBP1", "COX4I1", "ATP6V0C"]
    assert set(names) <= set(run_with_a_band(study, names).record["genes"])


@pytest.mark.parametrize(
    "entries", [["IGHG1,ighm", "IGKC"], ["IG[HK]*"], ["^ig(h|k)[a-z]{1,2}"], ["IGH.*", "IGKC"], ["list.txt"]], ids=str
)
def test_excluded_genes_change_nothing(study, clean, tmp_path, entries):
    (tmp_path / "list.txt").write_bytes(b"\xef\xbb\xbfIGHG1\r\nIGHM\r\nIGKC\r\nABSENT\r\n")
    result = run_with_a_band(study, ["IGHG1", "IGHM", "IGKC"], "--exclude-genes", *entries, cwd=tmp_path)
    assert result.csv == clean.csv
    assert result.record["warnings"] == []


def test_slips_in_the_excluded_genes_are_named(study, tmp_path):
    assert "no shared gene matches 'MT-'" in study.run("--exclude-genes", "MT-").stderr
    for entry, cause in {"^(": "no regular expression", "*": "no shared gene is left", "a.txt": "no file"}.items():
        assert cause in refusal(spotwise(*study.arguments(tmp_path, "--exclude-genes", entry), status=2))
