"""What is worked out from the fractions: labels, niches, groups, cells, and each type's counts."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from conftest import refusal, snapshot, spotwise

SIDE = 30
GROUPS = {"type1": "=left", "type2": "=left", "type3": "right/lower"}


@pytest.fixture(scope="module")
def cells(study):
    """Reference cells on a grid, in a stripe for each type. Each tenth is joined by a cell of another type."""
    reference, random = study.load("reference"), np.random.default_rng(0)
    y, x = np.divmod(np.arange(SIDE * SIDE), SIDE)
    types, names = x * 4 // SIDE, sorted(study.truth.columns)

    def draw(kinds):
        return reference.X[[random.choice(np.flatnonzero(reference.obs["cell_type"] == names[k])) for k in kinds]]

    paired = np.arange(len(x)) % 10 == 3
    own, second = draw(types), sp.csr_matrix(draw((types + 2) % 4).multiply(paired[:, None]))
    data = anndata.AnnData(own + second, var=reference.var, obsm={"spatial": np.column_stack([x, y]).astype(float)})
    data.obs = data.obs.assign(own=np.array(names)[types], other=np.array(names)[(types + 2) % 4], paired=paired)
    data.obs["nuclei"], data.layers["own"] = 1.0 + paired, own
    return data


def labels_of(result):
    return pd.read_csv(result.folder / "labels.csv", dtype={"spot": str}, index_col="spot")


@pytest.fixture(scope="module")
def labelled(study, cells):
    return study.run("--mode", "cells", spots=cells)


def test_cells_get_their_types_and_pairs_get_both(study, cells, labelled):
    labels, truth = labels_of(labelled), cells.obs
    assert list(labels.columns) == ["slice", "class", "first_type", "second_type", "probability"]
    single = labels[~truth["paired"]]
    assert (single["first_type"] == truth["own"][single.index]).mean() > 0.98
    assert (single["class"] == "singlet").mean() > 0.85
    pairs = labels[truth["paired"] & (labels["class"] == "doublet")]
    assert len(pairs) > 0.85 * truth["paired"].sum()
    both = [
        set(found) == set(true)
        for found, true in zip(pairs.values[:, 2:4], truth.loc[pairs.index, ["own", "other"]].values, strict=True)
    ]
    assert np.mean(both) > 0.9
    assert (labels["second_type"].notna() == (labels["class"] == "doublet")).all()
    assert labelled.record["labels"]["doublet"] == (labels["class"] == "doublet").sum()
    stored = labelled.h5ad().obs
    assert list(stored["first_type"]) == list(labels["first_type"])
    np.testing.assert_allclose(stored["probability"], labels["probability"], atol=1e-4)

    plain = study.run(spots=cells)
    assert plain.csv == labelled.csv
    assert not (plain.folder / "labels.csv").exists()


def test_known_cells_are_labelled_unasked(study, cells):
    marked = cells.copy()
    marked.obs["cell_area"] = 50.0
    assert len(labels_of(study.run(spots=marked))) == cells.n_obs
    assert not (study.run("--mode", "spots", spots=marked).folder / "labels.csv").exists()


def test_a_cell_without_counts_is_unsure_and_guessed_from_its_neighbours(study, cells, tmp_path):
    emptied, empty = cells.copy(), np.arange(cells.n_obs) % 37 == 0
    emptied.X = sp.csr_matrix(emptied.X.multiply(~empty[:, None]))
    result = study.run("--mode", "cells", spots=emptied)
    assert ((result.h5ad().obs["niche"] == "none") == empty).all()
    labels = labels_of(result)[empty]
    assert set(labels["class"]) == {"unsure"}
    assert (labels["first_type"] == cells.obs["own"][empty]).mean() > 0.75

    pd.Series(GROUPS).to_csv(tmp_path / "groups.csv")
    grouped = labels_of(study.run("--mode", "cells", "--type-groups", tmp_path / "groups.csv", spots=emptied))
    assert set(grouped["first_type"][empty]) == {"'=left", "right/lower", "type4"}
    assert set(grouped["first_type"][grouped["class"] != "unsure"]) == set(study.truth.columns)
    assert (grouped["probability"][empty] >= labels["probability"]).all()


def test_niches_follow_the_stripes_in_every_slice(study, cells):
    both = anndata.concat({"a": cells, "b": cells}, label="slice", index_unique="-")
    result = study.run("--niches", 4, spots=both).h5ad()
    shared = pd.crosstab(result.obs["niche"], both.obs["own"])
    assert shared.max(axis=1).sum() > 0.9 * both.n_obs
    assert list(result.var_names[result.varm["niches"].argmax(axis=0)]) == list(shared.idxmax(axis=1))
    assert shared.sum(axis=1).is_monotonic_decreasing
    together = result.varp["colocation"]
    assert (np.diag(together) > 1).all()
    assert together[0, 1] > together[0, 3]
    assert "niche" not in study.run("--niches", 0, spots=cells).h5ad().obs


def test_shuffled_spots_lie_together_by_chance_alone_however_the_slices_differ(study, cells):
    shuffled = cells.copy()
    shuffled.obsm["spatial"] = np.random.default_rng(0).permutation(cells.obsm["spatial"])
    shuffled.obs["slice"] = np.where(cells.obs["own"].isin(["type1", "type2"]), "a", "b")
    assert np.abs(study.run(spots=shuffled).h5ad().varp["colocation"]).max() < 0.3


def test_fractions_of_rna_favour_the_large_type(study, cells):
    reference = study.load("reference")
    reference.X = sp.csr_matrix(reference.X.multiply(np.where(reference.obs["cell_type"] == "type1", 9, 1)[:, None]))
    result = study.run(reference=reference).h5ad()
    np.testing.assert_allclose(result.layers["rna"].sum(axis=1), 1, atol=1e-5)
    assert (result.layers["rna"][:, 0] > result.X[:, 0]).all()


def test_cells_from_a_mean_or_from_nuclei(study, cells):
    counted = study.run("--cells-per-spot", "nuclei", spots=cells).h5ad()
    np.testing.assert_allclose(counted.layers["cells"], counted.X * cells.obs[["nuclei"]].to_numpy(), rtol=1e-5)
    guessed = study.run("--cells-per-spot", 1.1, "--no-layers", spots=cells).h5ad().layers["cells"].sum(axis=1)
    assert guessed.mean() == pytest.approx(1.1, rel=1e-3)
    assert guessed[cells.obs["paired"]].mean() > 1.4 * guessed[~cells.obs["paired"]].mean()


@pytest.mark.parametrize("text", ["type,group\n{}", "{}", "\ufeffFine;Coarse\r\n{}"])
def test_groups_are_sums_with_intervals(study, clean, tmp_path, text):
    mark = ";" if ";" in text else ","
    (tmp_path / "groups.csv").write_text(text.format("\n".join(mark.join(pair) for pair in GROUPS.items())))
    result = study.run("--type-groups", tmp_path / "groups.csv")
    assert result.csv == clean.csv
    groups, fine = anndata.read_h5ad(result.folder / "groups.h5ad"), result.h5ad()
    assert list(groups.var_names) == ["=left", "right/lower", "type4"]
    np.testing.assert_allclose(groups.X, fine.X @ np.eye(3)[[0, 0, 1, 2]], atol=1e-6)
    np.testing.assert_allclose(pd.read_csv(result.folder / "groups.csv").iloc[:, 2:], groups.X, atol=1e-6)
    np.testing.assert_allclose(groups.layers["upper"][:, 2], fine.layers["upper"][:, 3], atol=1e-5)
    truth, (lower, upper) = (
        study.truth.iloc[:, :2].sum(axis=1),
        (groups.layers[end][:, 0] for end in ("lower", "upper")),
    )
    assert ((lower <= truth + 0.005) & (truth <= upper)).mean() > 0.8
    assert (upper - lower).mean() < (fine.layers["upper"] - fine.layers["lower"])[:, :2].sum(axis=1).mean()


def split_files(folder):
    return {(part := anndata.read_h5ad(path)).uns["cell_type"]: part for path in sorted(folder.glob("counts-*.h5ad"))}


def test_split_counts_add_up_and_go_to_the_right_cell(study, cells):
    reference = study.load("reference")[:, :200].copy()
    cells = cells.copy()
    cells.X = sp.csr_matrix(cells.X.multiply((np.arange(cells.n_obs) > 1)[:, None] | (np.arange(cells.n_vars) >= 200)))
    parts = split_files(study.run("--split-counts", reference=reference, spots=cells).folder)
    assert list(parts) == sorted(study.truth.columns)
    assert all(
        part.var_names.equals(cells.var_names) and part.obs_names.equals(cells.obs_names) for part in parts.values()
    )
    np.testing.assert_allclose(sum(part.X for part in parts.values()).toarray(), cells.X.toarray(), rtol=1e-5)

    pairs = np.flatnonzero(cells.obs["paired"])
    found = sp.vstack([parts[cells.obs["own"].iloc[i]].X[i] for i in pairs]).toarray()
    true, whole = cells.layers["own"][pairs].toarray(), cells.X[pairs].toarray()
    in_proportion = whole * true.sum(axis=1, keepdims=True) / whole.sum(axis=1, keepdims=True)
    for genes in (slice(200), slice(200, None)):  # the reference lacks the last ones
        assert ((found - true)[:, genes] ** 2).sum() < 0.8 * ((in_proportion - true)[:, genes] ** 2).sum()


def test_split_counts_keep_the_genes_of_every_input(study, cells):
    first, second = cells[:450, 2:].copy(), cells[450:, :-2].copy()
    renamed = second.copy()
    renamed.var["symbol"], renamed.var_names = (
        second.var_names,
        [f"ID{n}" if n > 1 else name for n, name in enumerate(second.var_names)],
    )
    folder = study.run("--split-counts", spots=[study.save(first), study.save(renamed)]).folder
    parts = list(split_files(folder).values())
    total = pd.DataFrame(sum(part.X for part in parts).toarray(), parts[0].obs_names, parts[0].var_names)
    for given in (first, second):
        np.testing.assert_allclose(total.loc[given.obs_names, given.var_names], given.X.toarray(), rtol=1e-5)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_every_detail_is_the_same_on_any_ranks(study, cells, tmp_path, preset):
    pd.Series(GROUPS).to_csv(tmp_path / "groups.csv")
    options = ["--mode", "cells", "--cells-per-spot", 2, "--type-groups", tmp_path / "groups.csv", "--split-counts"]
    path = study.save(cells)
    one, three = (snapshot(study.run(*options, "--preset", preset, spots=path, ranks=ranks).folder) for ranks in (1, 3))
    assert len(one) >= 11
    assert [name for name in one if one[name] != three[name] and not name.endswith(".h5ad")] == ["run.json"]
    for name in (name for name in one if name.endswith(".h5ad")):
        for files, saved in ((one, "one"), (three, "three")):
            (tmp_path / saved).write_bytes(files[name])
        a, b = (anndata.read_h5ad(tmp_path / saved) for saved in ("one", "three"))
        pd.testing.assert_frame_equal(a.obs, b.obs)
        pd.testing.assert_frame_equal(a.to_df(), b.to_df(), check_exact=True)
        for part in ("layers", "varm", "varp"):
            np.testing.assert_equal(dict(getattr(a, part)), dict(getattr(b, part)))


def test_a_finished_job_is_done_again_for_other_details(study, tmp_path):
    study.run(out=tmp_path)
    assert "finished already" in study.run("--resume", out=tmp_path).stderr
    assert "cells" in study.run("--resume", "--cells-per-spot", 3, out=tmp_path).h5ad().layers


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--cells-per-spot", "0", "not a number from"),
        ("--cells-per-spot", "nucleus", "no column 'nucleus'"),
        ("--cells-per-spot", "own", "should hold numbers"),
        ("--type-groups", "a,b\nc,d\n", "names none of the types"),
        ("--type-groups", "type1,a\ntype1,b\n", "in both 'a' and 'b'"),
        ("--type-groups", "type,x,y\ntype1,a,b\n", "name that one 'group'"),
    ],
)
def test_bad_details_are_refused_before_any_work(study, cells, tmp_path, option, value, cause):
    (tmp_path / "table.csv").write_text(value)
    given = tmp_path / "table.csv" if option == "--type-groups" else value
    done = spotwise(*study.arguments(tmp_path / "out", option, given, spots=cells), status=2)
    assert cause in refusal(done)
    assert not (tmp_path / "out").exists()
