"""Deconvolving from mean profiles, from markers, and from a number of types."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest
from conftest import QUICK, Result, Study, refusal, spotwise
from scipy.optimize import linear_sum_assignment


class Guides(Study):
    def __init__(self, factory):
        super().__init__(factory, "--spots", 900, "--slices", 3, "--types", 4, "--genes", 300, "--reference-cells", 800)
        cells = self.load("reference")
        self.means = cells.to_df().groupby(cells.obs["cell_type"].astype(str)).mean().T
        shares = self.means / self.means.sum()
        folds = (shares + 3e-4).div(shares.mean(axis=1) + 3e-4, axis=0)
        pairs = [(name, gene) for name in folds for gene in folds[name].nlargest(8).index]
        self.markers = pd.DataFrame(pairs, columns=["cell_type", "gene"])
        self.options = {
            "profiles": ["--profiles", self.table(self.means)],
            "markers": ["--markers", self.table(self.markers, index=False)],
            "number": ["--types", 4],
        }

    def table(self, frame, **options):
        frame.to_csv(path := self.factory.mktemp("table") / "table.csv", **options)
        return path

    def words(self, out, options, spots=None):
        quick = [] if "--model" in options else QUICK
        tissue = [] if "--spatial" in options else ["--spatial", spots or self.folder / "spots.h5ad"]
        return ["deconvolve", *tissue, "--out", out, *quick, *options]

    def guided(self, *options, spots=None, **how):
        out = self.factory.mktemp("out")
        return Result(out, spotwise(*self.words(out, options, spots), **how))

    def refused(self, *options, **how):
        return refusal(spotwise(*self.words(self.factory.mktemp("out"), options), status=2, **how))

    def matched(self, fractions):
        likeness = np.corrcoef(self.truth.T, fractions.T)[:4, 4:]
        return fractions[:, linear_sum_assignment(-likeness)[1]]


@pytest.fixture(scope="module")
def guides(tmp_path_factory):
    return Guides(tmp_path_factory)


@pytest.fixture(scope="module")
def results(guides):
    return {origin: guides.guided(*options) for origin, options in guides.options.items()}


def test_each_comes_near_what_single_cells_give(guides, results):
    with_cells = guides.rmse(guides.run().fractions)
    assert guides.rmse(results["profiles"].fractions) < 1.1 * with_cells
    assert guides.rmse(results["markers"].fractions) < 2 * with_cells
    assert guides.rmse(guides.matched(results["number"].fractions)) < 2.5 * with_cells


@pytest.mark.parametrize("origin", ["profiles", "markers", "number"])
def test_ranks_and_the_stored_model_give_the_same(guides, results, origin):
    first = results[origin]
    assert guides.guided(*guides.options[origin], ranks=3, threads=1).csv == first.csv
    again = guides.guided("--model", first.folder / "model.h5ad")
    assert again.csv == first.csv
    for result in (first, again):
        data = result.h5ad()
        assert result.record["types_from"] == origin and data.obs["niche"].nunique() > 1
        learned = origin != "profiles"
        assert ("lower" not in data.layers) == (result.record["reference_fit"] == "not judged") == learned
        assert ("no intervals" in result.stderr) == (result.folder / "top_genes.csv").exists() == learned


def test_top_genes_are_the_types_own_and_serve_as_markers(guides, results):
    found = results["number"]
    assert list(found.table)[1:] == ["type 1", "type 2", "type 3", "type 4"]
    top = pd.read_csv(found.folder / "top_genes.csv").groupby("cell_type")["gene"].first()
    truest = guides.truth.columns[np.corrcoef(guides.truth.T, found.fractions.T)[:4, 4:].argmax(0)]
    assert list((guides.means / guides.means.sum()).loc[top].idxmax(axis=1)) == list(truest)
    again = guides.guided("--markers", found.folder / "top_genes.csv")
    assert np.corrcoef(again.fractions.ravel(), found.fractions.ravel())[0, 1] > 0.98


def test_profiles_as_people_save_them(guides, results):
    exported = pd.concat([guides.means.add_prefix(f"{kind}_per_cluster_mu_fg_") for kind in ("means", "stds")], axis=1)
    exported.insert(0, "feature_types", "Gene Expression")
    for path in (
        guides.table(exported),
        guides.table(guides.means.T),
        guides.table(guides.means.assign(symbol=guides.means.index), index=False),
        guides.table(guides.means.assign(entrez=range(5000, 5300))),
        guides.table(guides.means, sep=";", decimal=","),
        guides.table(guides.means.rename_axis("symbol").reset_index(), sep="\t"),
    ):
        assert guides.guided("--profiles", path).csv == results["profiles"].csv
    for total in (1, 1e6):
        scaled = guides.guided("--profiles", guides.table(guides.means / guides.means.sum() * total))
        assert guides.rmse(scaled.fractions) < 2 * guides.rmse(results["profiles"].fractions)


def test_markers_as_people_save_them(guides, results, tmp_path):
    lines = ["\t".join([name, "", *genes, ""]) for name, genes in guides.markers.groupby("cell_type")["gene"]]
    (gmt := tmp_path / "sets.gmt").write_bytes("\r\n".join(lines).encode())
    absent = pd.DataFrame({"cell_type": "type1", "gene": ["XIST", None]})
    untidy = pd.concat([guides.markers, absent, guides.markers[:3]]).assign(p=0.01)
    untidy["gene"] = untidy["gene"].str.upper()
    for path in (gmt, guides.table(untidy[["p", "gene", "cell_type"]])):
        assert guides.guided("--markers", path).csv == results["markers"].csv


def test_a_table_of_counts_is_read_the_way_that_its_positions_show(guides, results):
    tissue = guides.load("spots")
    places = pd.DataFrame(tissue.obsm["spatial"], tissue.obs_names, ["x", "y"]).join(tissue.obs["slice"])
    placed = ["--positions", guides.table(places, index_label="spot")]
    for counts in (tissue.to_df(), tissue.to_df().T):
        for origin in ("markers", "number"):
            found = guides.guided(*guides.options[origin], *placed, spots=guides.table(counts))
            assert np.array_equal(found.fractions, results[origin].fractions)


def test_a_type_keeps_any_name(guides, results):
    names = {"type1": "=x", "type2": "T/NK", "type3": "Unknown", "type4": "unassigned"}
    for origin, path in (
        ("profiles", guides.table(guides.means.rename(columns=names))),
        ("markers", guides.table(guides.markers.replace(names))),
    ):
        found = guides.guided(f"--{origin}", path)
        assert list(found.h5ad().var_names) == list(names.values())
        assert np.array_equal(found.fractions, results[origin].fractions)


def test_files_may_name_their_genes_differently(guides):
    tissue = guides.load("spots")
    first, rest = tissue[:300].copy(), guides.save(tissue[300:].copy())
    first.var["gene_symbols"], first.var_names = first.var_names, [f"ENSG{n:011}" for n in range(300)]
    for more in ([rest], []):
        found = guides.guided("--spatial", guides.save(first), *more, "--types", 4)
        assert set(pd.read_csv(found.folder / "top_genes.csv")["gene"]) < set(tissue.var_names)


def test_labels_have_no_probabilities(guides):
    found = guides.guided(*guides.options["profiles"], "--mode", "cells")
    labels = pd.read_csv(found.folder / "labels.csv", keep_default_na=False)
    assert set(labels["probability"]) == {""} and "no probabilities" in found.stderr
    assert np.mean(labels["first_type"].to_numpy() == guides.truth.idxmax(axis=1).to_numpy()) > 0.7


@pytest.mark.slow
def test_shallow_bins_are_pooled_to_find_their_types(tmp_path_factory):
    from test_fine_bins import Tissue

    tissue = Tissue(tmp_path_factory)
    out = tmp_path_factory.mktemp("out")
    found = Result(out, spotwise("deconvolve", "--spatial", tissue.path, "--types", 5, "--out", out, *QUICK))
    filled = ~np.isnan(found.fractions[:, 0])
    likeness = np.corrcoef(tissue.of_bins[filled].T, found.fractions[filled].T)[:5, 5:]
    assert found.record["scale"]["kind"] == "bins smaller than a cell"
    assert likeness[linear_sum_assignment(-likeness)].mean() > 0.7


def test_unfit_tables_are_refused_by_their_cause(guides):
    means, markers = guides.means, guides.markers
    for table, cause in (
        (np.log1p(means / means.sum() * 1e4), "log values"),
        (np.log2(1 + means / means.sum() * 1e6), "log values"),
        (means.sub(means.mean(axis=1), axis=0), "scaled values"),
        (means.assign(type2=0), "'type2' is zero"),
        (means.mask(means == means.max().max()), "no usable value"),
        (means.rename(columns={"type1": "type2"}), "two columns named 'type2'"),
        (means[["type1"]], "two types or more"),
        (means.add_prefix("other", axis=0), "no shared genes"),
    ):
        assert cause in guides.refused("--profiles", guides.table(table))
    for table, cause in (
        (markers.assign(gene="CD3E"), "none of the markers"),
        (markers.assign(gene=markers["gene"].mask(markers["cell_type"] == "type3", "CD3E")), "marker of 'type3' (CD3E"),
        (markers.assign(cell_type="T"), "from 2 to 100 types"),
        (markers.rename(columns={"gene": "symbol"}), "'cell_type' and 'gene'"),
    ):
        assert cause in guides.refused("--markers", guides.table(table, index=False), ranks=2)


def test_what_cannot_go_together_is_refused(guides, results, tmp_path):
    assert all(f"--{way} (" in guides.refused() for way in ("reference", "profiles", "markers", "types", "model"))
    assert "only one of" in guides.refused("--types", 3, *guides.options["markers"])
    assert "--cell-type-key goes with" in guides.refused("--types", 3, "--cell-type-key", "kind")
    assert "--unknown-types" in guides.refused("--types", 3, "--unknown-types", 1)
    few = guides.save(guides.load("spots")[:20].copy())
    assert "ask for fewer" in refusal(spotwise(*guides.words(tmp_path, ["--types", 11], few), status=2))
    study = ["atlas", "--spatial", guides.folder / "spots.h5ad", "--region-key", "niche", "--out", tmp_path]
    for options in (["--types", 4], ["--model", results["markers"].folder / "model.h5ad"]):
        assert "a study needs single cells or --profiles" in refusal(spotwise(*study, *options, status=2))


def test_a_study_from_profiles_finds_what_one_from_cells_does(tmp_path):
    spotwise("simulate", "--out", tmp_path, "--study", "--slices", 6, "--spots", 2400, "--types", 3, "--genes", 300)
    cells = anndata.read_h5ad(tmp_path / "reference.h5ad")
    cells.to_df().groupby(cells.obs["cell_type"].astype(str)).mean().T.to_csv(tmp_path / "means.csv")
    calls = []
    for option, name in (("--reference", "reference.h5ad"), ("--profiles", "means.csv")):
        out = tmp_path / option.strip("-")
        short = ["--burn-in", 1, "--draws", 4, "--max-draws", 4]
        spotwise("atlas", option, tmp_path / name, "--samples", tmp_path / "samples.csv", "--out", out, *QUICK, *short)
        tests = pd.read_csv(out / "tests.tsv", sep="\t").query("q < 0.05")
        calls.append(set(zip(tests["gene"], tests["cell_type"], strict=True)))
    assert len(calls[0] & calls[1]) > 0.8 * len(calls[0] | calls[1]) > 0


def test_check_and_resume_know_the_guide(guides):
    text = spotwise("check", "--spatial", guides.folder / "spots.h5ad", *guides.options["markers"]).stdout
    assert "type1, type2, type3, type4" in text and "peak memory" in text
    out = guides.guided("--types", 4).folder
    assert "finished already" in spotwise(*guides.words(out, ["--types", 4, "--resume"])).stderr
    spotwise(*guides.words(out, ["--types", 3, "--resume", "--overwrite"]))
    assert len(json.loads((out / "run.json").read_text())["cell_types"]) == 3
    for option, table, fewer in (("--markers", guides.markers, 24), ("--profiles", guides.means, 250)):
        again = guides.words(guides.guided(option, path := guides.table(table)).folder, [option, path, "--resume"])
        assert "finished already" in spotwise(*again).stderr
        table[:fewer].to_csv(path)
        assert "finished already" not in spotwise(*again).stderr
