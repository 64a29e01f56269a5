#!/usr/bin/env python3
"""Checks the readers on real files of each format, and on one data set saved in awkward ways.

DATA holds formats/ and truth/, and has make_awkward.py, make_reported*.py and make_atlas.py in ../tools.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import anndata
import h5py
import harness
import numpy
import pandas

HD = "visium_hd_visiumio/binned_outputs/square_002um"
HD_SEURAT = "visium_hd_seurat/binned_outputs/square_016um"
# What `spotwise check` must say of each sample, given as tissue.
SAMPLES = {
    "10x_v2_h5_mtx/filtered_gene_bc_matrices_h5.h5": "12 spots by 343 genes; 12 counts",
    "10x_v2_h5_mtx/filtered_gene_bc_matrices": "12 spots by 343 genes; 12 counts",
    "10x_v2_h5_mtx/multiple_genomes.h5": "12 spots by 343 genes; 13 counts",
    "10x_v3_h5_mtx": "1107 spots by 507 genes; 41549 counts",
    "10x_v3_h5_mtx/filtered_feature_bc_matrix": "1107 spots by 507 genes; 41549 counts",
    "mtx_seurat": "80 spots by 230 genes; 23110 counts",
    "mtx_seurat/cr3.0": "5 spots by 3 genes; 5610 counts",
    "visium_v1_scanpy": "100 spots by 100 genes; 932 counts",
    "visium_v1_mtx": "22 spots by 49 genes; 384 counts",
    "visium_v2_mtx": "12 spots by 5 genes; 2951 counts",
    "visium_v2_probe_h5/raw_probe_bc_matrix.h5": "counts probes",
    "visium_hd_visiumio": "10 spots by 10 genes; 0 counts",
    f"{HD}/filtered_feature_bc_matrix": "positions are from the Visium HD barcodes",
    f"{HD_SEURAT}/filtered_feature_bc_matrix.h5": "2695 spots by 100 genes; 132231 counts",
    "visium_hd_seurat": "needs --positions",
    "h5ad_anndata_archives/v0.5.0/adata.h5ad": "negative",
    "h5ad_anndata_archives/v0.7.0/adata.h5ad": "30 spots by 20 genes; 285 counts",
    "h5ad_anndata_archives/v0.7.8/adata.h5ad": "30 spots by 20 genes; 302 counts",
    "h5ad_anndata_archives/v0.11.4/adata.h5ad": "has no matrix",
    "xenium": "cells.csv.gz",
    "cosmx": "Quarter_metadata_file.csv",
    "merscope": "cell_metadata.csv",
    "merscope_old": "Slice1_cell_metadata.csv",
    "stereo_gem": "needs a bin size",
    "spatialdata/blobs.zarr": "by 3 genes",
    "spatialdata/blobs_v3.zarr": "by 3 genes",
    "h5ad_zellkonverter/example_anndata.h5ad": "200 spots by 459 genes; 610126 counts",
    "h5ad_zellkonverter/krumsiek11.h5ad": "negative",
    "h5ad_zellkonverter/krumsiek11_augmented_v0-8.h5ad": "negative",
}


def spotwise(program: Path, *arguments: str | Path, folder: Path | None = None) -> tuple[int, str]:
    done = subprocess.run([program.resolve(), *arguments], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def check_samples(program: Path, formats: Path, targets: harness.Targets) -> None:
    for sample, expected in SAMPLES.items():
        _, said = spotwise(program, "check", "--spatial", formats / sample)
        targets.check(f"{sample}: {expected}" + ("" if expected in said else f", but\n{said}"), expected in said)
    example = formats / "h5ad_zellkonverter/example_anndata.h5ad"
    _, said = spotwise(program, "check", "--reference", example, "--cell-type-key", "louvain")
    targets.check(f"{example.name}: 6 labels", said.count("cell type ") == 6)
    for version in ("v0.7.0", "v0.7.8"):
        status, _ = spotwise(
            program,
            "check",
            "--reference",
            formats / f"h5ad_anndata_archives/{version}/adata.h5ad",
            "--cell-type-key",
            "obs_cat",
        )
        targets.check(f"{version}: its old categorical reads", status == 0)


def own_genes(folder: Path) -> list[str]:
    if folder.name == "xenium":
        with h5py.File(folder / "cell_feature_matrix.h5") as file:
            return list(file["matrix/features/name"].asstr())
    if folder.name == "stereo_gem":
        return list(pandas.read_csv(next(folder.glob("*.gz")), sep="\t")["geneID"].unique())
    table = next(file for file in folder.iterdir() if "exprMat" in file.name or "by_gene" in file.name)
    return list(pandas.read_csv(table, nrows=0).columns[2:])


def check_runs(program: Path, formats: Path, targets: harness.Targets) -> None:
    """Each instrument's folder, against made-up cells of its own genes."""
    for name in ("xenium", "cosmx", "merscope", "merscope_old", "stereo_gem"):
        with tempfile.TemporaryDirectory() as temporary:
            work, genes, random = Path(temporary), own_genes(formats / name), numpy.random.default_rng(0)
            types = numpy.arange(90) % 3
            cells = anndata.AnnData(random.poisson(random.gamma(0.5, 2, (3, len(genes)))[types]).astype("f4"))
            cells.var_names, cells.obs["cell_type"] = genes, types
            cells.write_h5ad(work / "cells.h5ad")
            binned = ["--bin-size", "50"] if name == "stereo_gem" else []
            inputs: list[str | Path] = ["--reference", work / "cells.h5ad", "--spatial", formats / name, *binned]
            status, said = spotwise(program, "deconvolve", *inputs, "--out", work)
            placed = status == 0 and numpy.isfinite(anndata.read_h5ad(work / "result.h5ad").obsm["spatial"]).all()
            met = placed and (work / "labels.csv").exists() != bool(binned)
            targets.check(f"{name}: runs" + ("" if met else f", but\n{said[-300:]}"), met)


def check_cases(program: Path, data: Path, tool: str, name: str, targets: harness.Targets) -> None:
    def fractions(out: Path) -> list[list[str]]:
        return [list(row.values())[2:] for row in harness.read_rows(out / "proportions.csv")]

    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        harness.run([sys.executable, data / "../tools" / tool, data / "truth" / name, work])
        harness.deconvolve(program, data / "truth" / name, work / "clean")
        clean = fractions(work / "clean")
        for file in sorted(work.glob("*/case.json")):
            case, out = json.loads(file.read_text()), file.parent / "out"
            status, said = spotwise(program, "deconvolve", *case["arguments"], "--out", out, folder=file.parent)
            if case["expect"] == "refused":
                met = status == 2 and any(word in said.lower() for word in case["names"])
            else:
                met = status == 0 and (
                    fractions(out) == clean if case["expect"] == "same" else len(fractions(out)) == len(clean)
                )
            targets.check(f"{file.parent.name}: {case['expect']}" + ("" if met else f", but\n{said[-300:]}"), met)


def write_layouts(atlas: Path) -> None:
    """As CSC, and as Space Ranger writes it: gzipped and shuffled, with wide indices."""
    data = anndata.read_h5ad(atlas / "spots.h5ad")
    with h5py.File(atlas / "spots.h5", "w") as file:
        for name, kind in {"data": "int32", "indices": "int64", "indptr": "int64"}.items():
            values = getattr(data.X, name).astype(kind)
            file.create_dataset(
                f"matrix/{name}", data=values, chunks=(80_000,), compression="gzip", compression_opts=4, shuffle=True
            )
        file["matrix/shape"] = data.shape[::-1]
        file["matrix/barcodes"] = [
            f"s_008um_{y / 8 + 2000 * part:05.0f}_{x / 8:05.0f}-1"
            for (x, y), part in zip(data.obsm["spatial"], data.obs["slice"].cat.codes.astype(int), strict=True)
        ]
        file["matrix/features/id"] = file["matrix/features/name"] = list(data.var_names)
    data.X = data.X.tocsc()
    data.write_h5ad(atlas / "csc.h5ad")


def check_speed(program: Path, atlas: Path, targets: harness.Targets) -> None:
    if not (atlas / "csc.h5ad").exists():
        write_layouts(atlas)
    for ranks in (1, 2):
        seconds: dict[str, float] = {}
        peaks: dict[str, int] = {}
        for name in ["spots.h5ad", "spots.h5", "csc.h5ad"] * 3:
            inputs: harness.Command = [
                "--reference",
                atlas / "reference.h5ad",
                "--spatial",
                atlas / name,
                "--out",
                atlas / "out",
            ]
            cost = harness.run([*harness.launcher(ranks), program, "deconvolve", *inputs], threads=2 // ranks)
            seconds[name] = min(seconds.get(name, cost.seconds), cost.seconds)
            peaks[name] = max(harness.record(atlas / "out")["by_rank"]["peak_bytes"])
        for name in ("spots.h5", "csc.h5ad"):
            targets.at_most(f"{name} on {ranks} rank(s): time over CSR's", seconds[name] / seconds["spots.h5ad"], 2)
            targets.at_most(f"{name} on {ranks} rank(s): memory over CSR's", peaks[name] / peaks["spots.h5ad"], 1.5)


def write_cosmx(source: Path, folder: Path) -> None:
    """With counts cut to one digit, which makes the text quick to write."""
    folder.mkdir(exist_ok=True)
    data = anndata.read_h5ad(source)
    fields, cells = numpy.divmod(numpy.arange(data.n_obs), 2000)
    places = dict(zip(("CenterX_global_px", "CenterY_global_px"), data.obsm["spatial"].T, strict=True))
    table = pandas.DataFrame({"fov": fields + 1, "cell_ID": cells + 1, **places})
    with (folder / "exprMat_file.csv").open("wb") as file:
        file.write(",".join(["fov", "cell_ID", *data.var_names]).encode())
        for field in range(fields[-1] + 1):
            counts = data.X[2000 * field : 2000 * (field + 1)].toarray()
            text = numpy.full((len(counts), 2 * data.n_vars), ord(","), "u1")
            text[:, 1::2] = ord("0") + counts.clip(max=9)
            file.writelines(b"\n%d,%d%b" % (field + 1, cell + 1, row.tobytes()) for cell, row in enumerate(text))
        file.write(b"\n")
    table.to_csv(folder / "metadata_file.csv", index=False)


def check_cosmx(program: Path, work: Path, targets: harness.Targets) -> None:
    cells = harness.simulated(program, work, "--spots", 1_000_000, "--slices", 1, "--genes", 1000, "--spot-counts", 200)
    if not (cells / "cosmx/metadata_file.csv").exists():
        write_cosmx(cells / "spots.h5ad", cells / "cosmx")
    inputs: harness.Command = ["--reference", cells / "reference.h5ad", "--mode", "cells", "--out", cells / "out"]
    peaks = []
    for name in ("spots.h5ad", "cosmx"):
        seconds = harness.run([program, "deconvolve", *inputs, "--spatial", cells / name]).seconds
        peaks.append(max(harness.record(cells / "out")["by_rank"]["peak_bytes"]))
        print(f"a million cells from {name}: {seconds:.1f} s, {peaks[-1] / 1e9:.2f} GB")
    targets.at_most("CosMx: memory over h5ad's", peaks[1] / peaks[0], 1.1)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--set", default="merfish_poa", help="the set to save in awkward ways")
    parser.add_argument("--speed", type=Path, metavar="WORK", help="instead, time a million bins in each layout")
    args = parser.parse_args()
    targets = harness.Targets()
    if args.speed:
        check_cosmx(args.program, args.speed, targets)
        check_speed(args.program, harness.atlas(args.data, args.speed, 1_000_000), targets)
    else:
        check_samples(args.program, args.data / "formats", targets)
        check_cases(args.program, args.data, "make_awkward.py", args.set, targets)
        check_cases(args.program, args.data, "make_reported.py", "osmfish", targets)
        check_cases(args.program, args.data, "make_reported3.py", "osmfish", targets)
        check_runs(args.program, args.data / "formats", targets)
    targets.finish()


if __name__ == "__main__":
    main()
