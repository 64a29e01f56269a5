"""Genes are matched by whichever names share most, and never by their rows' numbers."""

import numpy as np
import pandas as pd
import pytest
from conftest import refusal, spotwise


def with_var(data, index, **columns):
    data.var = pd.DataFrame({name: list(values) for name, values in columns.items()}, pd.Index(index).astype(str))
    return data


def shuffled(data):
    return data[:, np.random.default_rng(0).permutation(data.n_vars)].copy()


@pytest.mark.parametrize("column", ["feature_name", "whatever"])
@pytest.mark.parametrize("step", [1, 7])
def test_numbered_genes_go_by_their_column(study, clean, column, step):
    def numbered(data):
        rows = np.arange(data.n_vars)
        return with_var(
            data, step * rows, joinid=rows, cells=rows + 0.5, kind=["gene"] * len(rows), **{column: data.var_names}
        )

    assert (
        study.run(reference=numbered(study.load("reference")), spots=numbered(shuffled(study.load("spots")))).csv
        == clean.csv
    )


@pytest.mark.parametrize("index", [np.arange(300), np.arange(300, 0, -1), 9 * np.arange(300)])
def test_numbers_alone_are_refused(study, tmp_path, index):
    sides = {name: with_var(study.load(name), index) for name in ("reference", "spots")}
    assert "only row numbers" in refusal(spotwise(*study.arguments(tmp_path, **sides), status=2))


def test_entrez_numbers_are_names(study, clean):
    ids = np.random.default_rng(0).choice(200_000, 300, replace=False)
    cells, spots = (with_var(study.load(name), ids) for name in ("reference", "spots"))
    assert study.run(reference=cells, spots=shuffled(spots)).csv == clean.csv


def test_a_symbol_may_have_its_id_added(study, clean):
    cells = study.load("reference")
    cells.var_names = [name + f"_ENSG{n:011}" * (n % 3 == 0) for n, name in enumerate(cells.var_names)]
    assert study.run(reference=cells).csv == clean.csv
