"""Types that the reference cannot tell apart are not passed off as found, or as absent."""

import anndata
import numpy as np
import pandas as pd
import pytest
from conftest import Result, spotwise


def cut(study, parts):
    """The reference with type1 dealt out at random between those names."""
    cells = study.load("reference")
    labels = cells.obs["cell_type"].astype(str).to_numpy()
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels == "type1"))
    labels[rows] = np.resize(parts, len(rows))
    cells.obs["cell_type"] = labels
    return study.save(cells)


@pytest.fixture(scope="module")
def halves(study):
    return cut(study, ["type1", "=twin, too"])


@pytest.fixture(scope="module")
def halved(study, halves):
    return study.run(reference=halves)


def test_distinct_types_get_no_table(clean):
    assert clean.record["similar_types"] == {}
    assert not (clean.folder / "similar_types.csv").exists()


def test_halves_lie_together_and_either_may_be_all_or_nothing(halved):
    found, lower, upper = (halved.h5ad().to_df(layer)[["type1", "=twin, too"]] for layer in (None, "lower", "upper"))
    assert found.corr().iloc[0, 1] > 0.8
    assert (upper.min(axis=1) >= 0.95 * found.sum(axis=1)).all()
    assert lower.max(axis=None) < 0.05
    assert halved.record["similar_types"].keys() == {"type1", "=twin, too"}


def test_the_table_of_groups_is_taken_from_where_it_was_written(study, halves, halved, tmp_path):
    study.run(reference=halves, out=tmp_path, ranks=2)
    table = tmp_path / "similar_types.csv"
    assert table.read_bytes() == (halved.folder / "similar_types.csv").read_bytes()
    assert not pd.read_csv(table).map(lambda name: name.startswith("=")).any(axis=None)
    Result(tmp_path, spotwise(*study.arguments(tmp_path, "--type-groups", table, reference=halves)))
    assert table.exists()
    groups = anndata.read_h5ad(tmp_path / "groups.h5ad")
    assert groups.n_vars == 4
    lower, upper = (groups.to_df(end)["=twin, too + type1"] for end in ("lower", "upper"))
    assert study.truth["type1"].between(lower, upper).mean() > 0.85
    assert lower.max() > 0.3


def test_a_type_is_not_unseen_because_its_relatives_share_it(study):
    result = study.run(reference=cut(study, [f"part{n}" for n in range(20)]))
    assert result.table.filter(like="part").mean().min() < 0.02
    assert result.record["reference_fit_details"]["unseen_types"] == []
