"""spotwise.deconvolve, its model and its report."""

import json
import pickle
import re
import types

import anndata
import numpy as np
import pandas as pd
import pytest
import spotwise
from conftest import QUICK, ROOT, command, read_fractions


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_names=False, rtol=0, atol=1e-6)


def test_it_stores_what_the_command_writes(files, tissue, reference, expected, capsys):
    model = spotwise.deconvolve(tissue, reference, cell_type_key="cell_type", **QUICK)
    assert_same(tissue.obsm["spotwise"], expected)
    assert model.cell_types == list(expected.columns)
    result = anndata.read_h5ad(files / "out/result.h5ad")
    assert np.array_equal(tissue.obsm["spotwise_upper"], result.layers["upper"])
    assert np.array_equal(tissue.obs["spotwise_misfit"], result.obs["misfit"])
    assert list(tissue.obs["spotwise_slice"]) == list(result.obs["slice"])
    assert tissue.uns["spotwise"]["reference_fit"] == json.loads((files / "out/run.json").read_text())["reference_fit"]
    summary = r"spotwise: 600 spots by 4 cell types are in obsm\['spotwise'\]. Reference fit: \w+ \([\d.]+ s\)\n"
    assert re.fullmatch(rf"(spotwise: .* took \d+ s\n)*{summary}", capsys.readouterr().err)


def wide_indices(data):
    data.X.indices, data.X.indptr = data.X.indices.astype(np.int64), data.X.indptr.astype(np.int64)


def logs_in_x(data):
    data.layers["counts"] = data.X.copy()
    data.X = data.X.log1p()


def counts_in_raw(data):
    data.raw = data.copy()
    data.X = data.X.log1p()


def ids_as_index(data):
    data.var["gene_symbols"] = data.var_names
    data.var_names = [f"ENSG{n:011}" for n in range(data.n_vars)]


def slides_as_squidpy_has_them(data):
    data.obs = data.obs.rename(columns={"slice": "library_id"}).astype(str)


def regions_as_spatialdata_has_them(data):
    data.obs = data.obs.rename(columns={"slice": "element"})
    data.uns["spatialdata_attrs"] = {"region_key": "element"}


FORMS = {
    "regions": regions_as_spatialdata_has_them,
    "csc": lambda data: setattr(data, "X", data.X.tocsc()),
    "dense": lambda data: setattr(data, "X", data.X.toarray().astype(np.uint16)),
    "by columns": lambda data: setattr(data, "X", np.asfortranarray(data.X.toarray(), np.float64)),
    "half": lambda data: setattr(data, "X", data.X.toarray().astype(np.float16)),
    "frame": lambda data: data.obsm.update(spatial=pd.DataFrame(data.obsm["spatial"], data.obs_names, ["x", "y"])),
    **{f.__name__: f for f in (wide_indices, logs_in_x, counts_in_raw, ids_as_index, slides_as_squidpy_has_them)},
}


@pytest.mark.parametrize("form", FORMS)
def test_objects_as_people_hold_them_give_the_same(tissue, reference, expected, form):
    FORMS[form](tissue)
    spotwise.deconvolve(tissue, reference, threads=1, **QUICK)
    assert_same(tissue.obsm["spotwise"], expected)


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
def test_views_backed_files_and_containers_give_the_same(files, tissue, reference, expected):
    for held in (tissue[:], anndata.read_h5ad(files / "spots.h5ad", backed="r")):
        spotwise.deconvolve(types.SimpleNamespace(tables={"table": held}), reference, **QUICK)
        assert_same(held.obsm["spotwise"], expected)
    with pytest.raises(ValueError, match="view of a file"):
        spotwise.deconvolve([tissue, held[:300]], reference)
    slices = {name: tissue[tissue.obs["slice"] == name].copy() for name in ("slice1", "slice2")}
    spotwise.deconvolve(slices, reference, **QUICK)
    assert_same(pd.concat(part.obsm["spotwise"] for part in slices.values()), expected)


def test_a_model_goes_to_the_command_and_back(files, tissue, reference, expected, tmp_path):
    spotwise.deconvolve(tissue.copy(), reference, **QUICK).save(tmp_path / "model.h5ad")
    command("deconvolve", model=tmp_path / "model.h5ad", spatial=files / "spots.h5ad", out=tmp_path / "out")
    assert_same(read_fractions(tmp_path / "out"), expected)
    pickle.loads(pickle.dumps(spotwise.load_model(files / "out/model.h5ad"))).predict(tissue, key_added="again")
    assert_same(tissue.obsm["again"], expected)


@pytest.mark.filterwarnings("ignore::spotwise.SpotwiseWarning")
@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_gives_its_fractions_after_being_saved_again(version, tmp_path):
    folder = ROOT / f"tests/stored/model-{version}"
    spotwise.load_model(folder / "model.h5ad").save(tmp_path / "again.h5ad")
    tissue = anndata.read_h5ad(ROOT / "tests/stored/spots.h5ad")
    spotwise.load_model(tmp_path / "again.h5ad").predict(tissue)
    assert np.allclose(tissue.obsm["spotwise"], read_fractions(folder), atol=2e-3, equal_nan=True)


def test_the_paper_preset_has_no_model_and_leaves_no_old_intervals(tissue, reference):
    spotwise.deconvolve(tissue, reference, **QUICK)
    assert spotwise.deconvolve(tissue, reference, preset="paper", epochs=3, **QUICK) is None
    assert set(tissue.obsm) == {"spatial", "spotwise", "spotwise_rna"}


FAULTS = {
    "logs": (lambda data: setattr(data, "X", data.X.log1p()), {}, "give raw counts, with `layer` if"),
    "negative": (lambda data: data.X.data.__setitem__(5, -1), {}, "which is negative"),
    "no positions": (lambda data: data.obsm.clear(), {}, 'in `obsm["spatial"]`, or learn with `spatial_neighbours=0`'),
    "other genes": (lambda data: setattr(data, "var_names", "x" + data.var_names), {}, "no shared genes"),
    "no such labels": (len, {"cell_type_key": "--kind"}, "no column '--kind'"),
    "no such slices": (len, {"slice_key": "section"}, "with `slice_key`"),
    "no such layer": (len, {"layer": "raw"}, "'raw' that `layer` names"),
    "out of range": (len, {"epochs": 0}, "`epochs`: "),
    "unused": (len, {"mutual_neighbours": 5}, "no use for `mutual_neighbours`"),
    "misspelled": (len, {"sede": 1}, "no option `sede`"),
    "not whole": (len, {"seed": 0.5}, "`seed`: '0.5' is not a whole"),
    "threads": (len, {"threads": -1}, "threads"),
    "cluster": (len, {"operator": "petsc"}, '`operator="petsc"` needs the cluster build'),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_bad_input_names_the_callers_arguments_and_changes_nothing(tissue, reference, fault):
    spoil, options, message = FAULTS[fault]
    spoil(tissue)
    before = str(tissue)
    with pytest.raises(ValueError, match=re.escape(message)) as raised:
        spotwise.deconvolve(tissue, reference, **options)
    assert " --" not in str(raised.value)
    assert str(tissue) == before


def test_warnings_and_choices_name_the_callers_arguments_too(tissue, reference):
    with pytest.warns(spotwise.SpotwiseWarning, match="^`exclude_genes`: no shared gene matches 'other\\*'"):
        spotwise.deconvolve(tissue, reference, exclude_genes=["other*", tissue.var_names[0]], **QUICK)
    assert any("that `exclude_genes` names" in text for text in tissue.uns["spotwise"]["choices"])


def test_positions_that_only_barcodes_have_are_kept_for_the_maps(tissue, reference):
    rows, columns = np.divmod(np.arange(tissue.n_obs), 30)
    tissue.obs = pd.DataFrame(index=[f"s_008um_{y:05}_{x:05}-1" for y, x in zip(rows, columns, strict=True)])
    del tissue.obsm["spatial"]
    spotwise.deconvolve(tissue, reference, **QUICK)
    assert np.corrcoef(tissue.obsm["spatial"].T, [columns, rows]).diagonal(2) == pytest.approx(1)


def test_warnings_are_pythons_and_a_spot_without_counts_is_nan(tissue, reference):
    tissue.X.data[: tissue.X.indptr[1]] = 0
    reference.obs["cell_type"] = reference.obs["cell_type"].where(np.arange(reference.n_obs) > 1)
    with pytest.warns(spotwise.SpotwiseWarning) as warned:
        spotwise.deconvolve(tissue, reference, **QUICK)
    assert [str(w.message)[:17] for w in warned] == ["2 reference cells", "1 spots have no c"]
    assert warned[0].filename == __file__
    assert tissue.obsm["spotwise"].isna().all(axis=1).to_numpy().nonzero()[0].tolist() == [0]


def page_data(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text(), re.S)[1])


def test_the_report_is_the_commands_also_after_saving_and_follows_a_subset(files, tissue, reference, tmp_path):
    spotwise.deconvolve(tissue, reference, **QUICK)
    tissue.write_h5ad(tmp_path / "saved.h5ad")
    saved = anndata.read_h5ad(tmp_path / "saved.h5ad")
    spotwise.report(saved, tmp_path / "report.html")
    assert page_data(tmp_path / "report.html") == page_data(files / "out/report.html")
    spotwise.report(saved[saved.obs["slice"] == "slice2"], tmp_path / "part.html")
    assert (
        page_data(tmp_path / "part.html")["tissue"]["slices"]
        == page_data(tmp_path / "report.html")["tissue"]["slices"][1:]
    )


def test_genes_go_by_any_column_of_names_and_doublets_are_no_type(tissue, reference, expected):
    reference.obs = reference.obs.astype(str)
    doublets = reference[::5].copy()
    doublets.obs["cell_type"] = "Doublet"
    reference, tissue = anndata.concat([reference, doublets], index_unique="-"), tissue[:, ::-1].copy()
    names = [list(data.var_names) for data in (tissue, reference)]
    for data in (tissue, reference):
        data.var = pd.DataFrame({"aliases": [["a", "b"]] * data.n_vars}, list(map(str, range(data.n_vars))))
    with pytest.raises(spotwise.InputError, match="only row numbers"):
        spotwise.deconvolve(tissue, reference, cell_type_key="cell_type", **QUICK)
    tissue.var["real_gene_name"], reference.var["features"] = names
    with pytest.warns(UserWarning, match="Doublet"):
        spotwise.deconvolve(tissue, reference, cell_type_key="cell_type", **QUICK)
    assert_same(tissue.obsm["spotwise"], expected)


@pytest.mark.parametrize(
    "names", [["T", "T/NK", "T_NK", "L2/3 IT"], ["_index", ".zattrs", "a\\b", "zarr.json"], [".a", "_a", "/", "__x"]]
)
def test_no_types_name_leaves_the_tissue_unwritable(tissue, reference, names, tmp_path):
    reference.obs["cell_type"] = reference.obs["cell_type"].cat.rename_categories(names)
    with pytest.warns(spotwise.SpotwiseWarning, match="anndata can save"):
        spotwise.deconvolve(tissue, reference, type_groups=dict.fromkeys(names[:2], "x/y"), mode="cells", **QUICK)
    tissue.write_h5ad(tmp_path / "saved.h5ad")
    tissue.write_zarr(tmp_path / "saved.zarr")
    for saved in (anndata.read_h5ad(tmp_path / "saved.h5ad"), anndata.read_zarr(tmp_path / "saved.zarr")):
        for key in ("spotwise", "spotwise_lower", "spotwise_groups"):
            pd.testing.assert_frame_equal(saved.obsm[key], tissue.obsm[key])
        titles = [panel.get_title() for panel in spotwise.pl.spatial(saved).axes if panel.get_title()]
        assert titles == sorted(names) and set(names) <= set(saved.obs["spotwise_first_type"])
