"""Files as people save them give the clean file's result."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from conftest import spotwise

pytestmark = pytest.mark.filterwarnings("ignore:.*names are not unique")


def with_x(convert):
    def change(data):
        data.X = convert(data.X)
        return data

    return change


def logged(counts):
    return sp.csr_matrix(counts.multiply(1e4 / counts.sum(1))).log1p()


def counts_in_layer(data):
    data.layers["counts"], data.X = data.X, logged(data.X)
    return data


def counts_in_raw(data):
    data.raw = data.copy()
    data.X = logged(data.X)
    return data[:, ::2].copy()


def split_genes(data):
    half, rest = data.copy(), data.copy()
    half.X = (data.X / 2).floor()
    rest.X = data.X - half.X
    return anndata.concat([half, rest], axis=1, merge="first")


BOTH = {
    "by columns": with_x(sp.csc_matrix),
    "dense integers": with_x(lambda x: x.toarray().astype("uint16")),
    "doubles": with_x(lambda x: x.astype("float64")),
    "counts in a layer": counts_in_layer,
    "counts in raw": counts_in_raw,
    "repeated gene names": split_genes,
}


@pytest.mark.parametrize("change", BOTH)
def test_storage(study, clean, change):
    changed = {name: BOTH[change](study.load(name)) for name in ("reference", "spots")}
    assert study.run(**changed, ranks=2).csv == clean.csv


@pytest.mark.parametrize("compression", ["gzip", "lzf"])
def test_compression(study, clean, compression):
    changed = {name: study.save(study.load(name), compression=compression) for name in ("reference", "spots")}
    assert study.run(**changed).csv == clean.csv


def test_shuffled_gzip_chunks_of_wide_unsorted_indices(study, clean):
    spots = study.load("spots")
    path, backwards = study.save(spots), spots.X[:, ::-1].sorted_indices()
    with h5py.File(path, "r+") as file:
        for name, values in {
            "data": backwards.data.astype("int16"),
            "indices": 299 - backwards.indices.astype("int64"),
        }.items():
            del file["X"][name]
            file["X"].create_dataset(name, data=values, chunks=(999,), shuffle=True, compression="gzip")
    assert study.run(spots=path).csv == clean.csv


def test_old_categories_and_fixed_width_text(study, clean):
    path = study.save(study.load("reference"))
    with h5py.File(path, "r+") as file:
        obs, old = file["obs"], file["obs"].pop("cell_type")
        obs.update({"cell_type": old["codes"][:], "__categories/cell_type": old["categories"][:]})
        obs["cell_type"].attrs["categories"] = obs["__categories/cell_type"].ref
        file["var/_index"] = file.pop("var/_index")[:].astype("S")
    assert study.run(reference=path).csv == clean.csv


def test_genes_match_in_any_order_and_case_and_through_ids(study, clean):
    reference, spots = study.load("reference"), study.load("spots")
    reference.var["feature_name"] = reference.var_names.str.upper()
    reference.var_names = [f"ENSG{number:011}" for number in range(300)]
    spots = spots[:, np.random.default_rng(0).permutation(300)].copy()
    assert study.run(reference=reference, spots=spots).csv == clean.csv
    spots.var_names = [f"ENSG{int(name[4:]) - 1:011}.7" for name in spots.var_names]
    assert study.run(reference=reference, spots=spots).csv == clean.csv


def test_named_keys_and_layers_and_a_frame_of_positions(study, clean):
    reference, spots = study.load("reference"), study.load("spots")
    reference.obs = reference.obs.rename(columns={"cell_type": "annotation"})
    spots.obs = spots.obs.rename(columns={"slice": "section"})
    spots.obsm["spatial"] = pd.DataFrame(spots.obsm["spatial"], spots.obs_names, ["x_px", "y_px"])
    spots.layers["umi"], spots.X = spots.X, spots.X * 2
    options = ["--cell-type-key", "annotation", "--slice-key", "section", "--layer", "umi"]
    assert study.run(*options, reference=reference, spots=spots).csv == clean.csv


def test_unlabelled_cells_and_unused_categories_are_left_out(study, clean):
    reference = study.load("reference")
    more = anndata.concat([reference[:40], reference], index_unique="-")
    labels = [None] * 40 + list(reference.obs["cell_type"])
    more.obs["cell_type"] = pd.Categorical(labels, ["type4", "doublet", "type1", "type3", "type2"])
    result = study.run(reference=more)
    assert result.csv == clean.csv
    assert "40 reference cells have no label" in result.record["warnings"][0]


def test_names_stay_text(study, tmp_path):
    reference, spots = study.load("reference"), study.load("spots")
    names = ["-/- cells", "=SUM(A1)", 'T/NK, "γδ"', "a;=1"]
    reference.obs["cell_type"] = reference.obs["cell_type"].cat.rename_categories(names)
    odd = ["007", "@x", "-12.5_-40", "+cmd|x", "-1+2", "two\nlines"]
    spots.obs_names = odd + list(spots.obs_names[6:])
    result = study.run(reference=reference, spots=spots)
    assert list(result.table.columns[1:]) == ["'-/- cells", "'=SUM(A1)", *names[2:]]
    assert list(result.table.index[:6]) == ["007", "'@x", "-12.5_-40", "'+cmd|x", "'-1+2", "two\nlines"]
    assert (list(result.h5ad().var_names), list(result.h5ad().obs_names[:6])) == (names, odd)
    result.h5ad().to_df().to_csv(tmp_path / "same.csv")
    done = spotwise("evaluate", "--proportions", result.folder / "proportions.csv", "--truth", tmp_path / "same.csv")
    assert done.stdout.splitlines()[1].split() == ["overall", "0.0000", "0.0000"]
    assert done.stderr == ""


def test_files_are_slices_and_may_repeat_barcodes(study, clean, tmp_path):
    spots = study.load("spots")
    paths = [tmp_path / "slice1.h5ad", tmp_path / "slice2.h5ad"]
    for path in paths:
        part = spots[spots.obs["slice"] == path.stem].copy()
        part.obs = pd.DataFrame(index=[f"B{number}" for number in range(part.n_obs)])
        part.write_h5ad(path)
    result = study.run(spots=paths, ranks=3)
    np.testing.assert_array_equal(result.fractions, clean.fractions)
    assert (result.table.index[300], result.table["slice"].iloc[300]) == ("B0", "slice2")
    assert (result.h5ad().obs_names[300], result.h5ad().obs["spot"].iloc[300]) == ("slice2:B0", "B0")
    assert result.record["warnings"] == []


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_spots_without_counts_or_position_keep_their_rows(study, preset):
    spots = study.load("spots")
    spots.X = spots.X.multiply(np.arange(600)[:, None] >= 3).tocsr()
    spots.obsm["spatial"][5:9] = np.nan
    result = study.run("--preset", preset, spots=spots)
    assert result.csv.splitlines()[1] == b"spot001,slice1,,,,"
    assert np.isnan(result.h5ad().X[:3]).all()
    np.testing.assert_allclose(result.fractions[3:].sum(1), 1, atol=1e-5)
    assert [warning.split(",")[0] for warning in result.record["warnings"]] == [
        "4 spots have no position",
        "3 spots have no counts in the shared genes",
    ]


def test_corrected_counts_run_with_a_warning(study, clean):
    result = study.run(spots=with_x(lambda x: x * 0.93)(study.load("spots")))
    assert "not whole numbers" in result.record["warnings"][0]
    assert study.rmse(result.fractions) < 1.2 * study.rmse(clean.fractions)
