"""--resume never keeps a result whose inputs or options have changed."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import tenx
from conftest import Study, command, spotwise
from matplotlib import image
from test_platforms import write_merscope
from test_stores import write_store

pytestmark = pytest.mark.slow

BRIEF = {"--pseudo-spots": 100, "--epochs": 1, "--calibration-steps": 2, "--unknown-types": 0}
PAPER = {"--preset": "paper", "--pseudo-spots": 100, "--epochs": 1, "--embedding-epochs": 1}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return Study(tmp_path_factory, "--spots", 64, "--slices", 1, "--types", 3, "--genes", 30, "--reference-cells", 60)


def add_pictures(folder):
    (folder / "scalefactors_json.json").write_text(json.dumps({"tissue_hires_scalef": 1, "tissue_lowres_scalef": 1}))
    for size in ("hires", "lowres"):
        image.imsave(folder / f"tissue_{size}_image.png", np.zeros((8, 8, 3)))


def as_space_ranger(folder, cells, spots):
    tenx.write_mtx(folder / "outs/filtered_feature_bc_matrix", spots)
    tenx.write_positions(folder / "outs/spatial/tissue_positions.csv", spots)
    add_pictures(folder / "outs/spatial")
    cells.write_h5ad(folder / "cells.h5ad")
    return "--reference cells.h5ad --spatial outs"


def as_visium_hd(folder, cells, spots):
    spots.obs_names = [f"s_008um_{n // 8:05}_{n % 8:05}-1" for n in range(spots.n_obs)]
    for kind in ("raw", "filtered"):
        tenx.write_h5(folder / f"{kind}_feature_bc_matrix.h5", spots)
    (folder / "spatial").mkdir()
    add_pictures(folder / "spatial")
    table = pd.DataFrame(spots.obsm["spatial"], spots.obs_names, ["x", "y"])
    table.to_parquet(folder / "spatial/tissue_positions.parquet")
    cells.write_h5ad(folder / "cells.h5ad")
    return "--reference cells.h5ad --spatial raw_feature_bc_matrix.h5"


def as_tables(folder, cells, spots):
    cells.to_df().to_csv(folder / "cells.csv")
    cells.obs.to_csv(folder / "labels.csv")
    spots.to_df().to_parquet(folder / "spots.parquet")
    pd.DataFrame(spots.obsm["spatial"], spots.obs_names, ["x", "y"]).to_csv(folder / "where.csv")
    (folder / "sheet.csv").write_text("sample,path\na,spots.parquet\n")
    (folder / "genes.txt").write_text(spots.var_names[0])
    return (
        "--reference cells.csv --labels labels.csv --samples sheet.csv --positions where.csv --exclude-genes genes.txt"
    )


def as_merscope(folder, cells, spots):
    (folder / "region").mkdir()
    write_merscope(folder / "region", spots)
    tenx.write_mtx(folder / "cells", cells)
    cells.obs.to_csv(folder / "labels.csv")
    return "--reference cells --labels labels.csv --spatial region"


def as_zarr(folder, cells, spots):
    write_store(folder / "cells.zarr", cells, "2")
    write_store(folder / "spots.zarr", spots, "3, sharded")
    return "--reference cells.zarr --spatial spots.zarr"


def as_model_and_gem(folder, cells, spots):
    cells.write_h5ad(folder / "cells.h5ad")
    entries = spots.X.tocoo()
    x, y = spots.obsm["spatial"][entries.row].T
    table = pd.DataFrame({"geneID": spots.var_names[entries.col], "x": x, "y": y, "MIDCount": entries.data})
    table.assign(CellID=entries.row + 1).to_csv(folder / "chip.gem", sep="\t", index=False)
    learned = folder.parent / "learned"
    spotwise("deconvolve", "--reference", "cells.h5ad", "--spatial", "chip.gem", "--out", learned, cwd=folder)
    (folder / "cells.h5ad").unlink()
    shutil.copy(learned / "model.h5ad", folder)
    return "--model model.h5ad --spatial chip.gem"


def resumes_as_finished(folder, out, *words):
    done = spotwise(*words, "--out", out, "--resume", "--overwrite", cwd=folder, threads=1)
    return "finished already" in done.stderr


def as_words(options):
    return [word for name, value in options.items() for word in (name, value) if word is not None]


@pytest.mark.parametrize("write", [as_space_ranger, as_visium_hd, as_tables, as_merscope, as_zarr, as_model_and_gem])
def test_each_file_of_each_kind_of_input_counts(tiny, tmp_path, write):
    (folder := tmp_path / "in").mkdir()
    inputs = write(folder, tiny.load("reference"), tiny.load("spots")).split()
    job = [folder, tmp_path / "out", "deconvolve", *inputs, *([] if "--model" in inputs else as_words(BRIEF))]
    assert not resumes_as_finished(*job)
    assert resumes_as_finished(*job)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    for file in files[:: 1 + len(files) // 12]:
        whole = file.read_bytes()
        file.write_bytes(whole + b"\n")  # which some formats refuse
        done = subprocess.run(
            command(*job[2:], "--out", job[1], "--resume"), cwd=folder, capture_output=True, text=True
        )
        assert done.returncode in (0, 2) and "finished already" not in done.stderr, file
        file.write_bytes(whole)
        resumes_as_finished(*job)


def test_a_small_file_that_is_written_again_is_the_same(tiny, tmp_path):
    job = ["deconvolve", *as_tables(tmp_path, tiny.load("reference"), tiny.load("spots")).split(), *as_words(BRIEF)]
    resumes_as_finished(tmp_path, "out", *job)
    os.utime(tmp_path / "sheet.csv")
    assert resumes_as_finished(tmp_path, "out", *job)


def test_other_counts_under_the_same_size_and_time_count(tiny, tmp_path):
    spots = tiny.load("spots")
    matrix = tenx.write_mtx(tmp_path / "m", spots, compressed=False) / "matrix.mtx"
    job = [tmp_path, "out", "deconvolve", "--reference", tiny.folder / "reference.h5ad", "--spatial", "m"]
    job += ["--spatial-neighbours", 0, *as_words(BRIEF)]
    resumes_as_finished(*job)
    before = matrix.stat()
    matrix.write_text(matrix.read_text().replace(" 1\n", " 2\n"))
    os.utime(matrix, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not resumes_as_finished(*job)


def test_a_picture_that_has_come_since_counts(tiny, tmp_path):
    (folder := tmp_path / "in").mkdir()
    job = [
        folder,
        tmp_path / "out",
        "deconvolve",
        *as_space_ranger(folder, tiny.load("reference"), tiny.load("spots")).split(),
    ]
    (folder / "outs/spatial/scalefactors_json.json").unlink()
    resumes_as_finished(*job, *as_words(BRIEF))
    add = folder / "outs/spatial/scalefactors_json.json"
    add.write_text('{"tissue_hires_scalef": 1}')
    assert not resumes_as_finished(*job, *as_words(BRIEF))


# The files among the options have their own test, and the rest of these change no result.
NO_SETTINGS = "help reference labels model spatial samples positions out overwrite resume memory-limit transport config"
NO_SETTINGS += " profiles markers types"  # which test_without_cells.py tries
OTHER_VALUES = {
    "--cell-type-key": "again",
    "--batch-key": "again",
    "--slice-key": "whole",
    "--layer": "same",
    "--bin-size": 0.01,
    "--mode": "cells",
    "--cells-per-spot": 5,
    "--type-groups": "groups.csv",
    "--exclude-genes": "gene1",
    "--preset": "paper",
    "--gene-selection": "anova",
    "--embedding": "svd",
    "--operator": "petsc",
    "--niches": 3,
    "--no-csv": None,
    "--no-layers": None,
    "--split-counts": None,
}


def test_each_option_counts(tiny, tmp_path):
    cells, spots = tiny.load("reference"), tiny.load("spots")
    cells.obs["again"], spots.obs["whole"], spots.layers["same"] = cells.obs["cell_type"], "all", spots.X
    (tmp_path / "groups.csv").write_text("type1,a\ntype2,a\n")
    job = ["deconvolve", "--reference", tiny.save(cells), "--spatial", tiny.save(spots)]
    resumes_as_finished(tmp_path, "first", *job, *as_words(BRIEF))
    used = json.loads((tmp_path / "first/run.json").read_text())["options"]
    listed = set(re.findall(r"^ +(?:-\w,)?--([\w-]+)", spotwise("deconvolve", "--help").stdout, re.MULTILINE))
    assert len(listed) > 50
    for name in sorted(listed - set(NO_SETTINGS.split())):
        option, old = f"--{name}", used.get(name, 1)
        new = OTHER_VALUES[option] if option in OTHER_VALUES else old + 1 if isinstance(old, int) else old * 0.9
        base = BRIEF
        if name == "mutual-neighbours":  # which only the paper's preset has
            resumes_as_finished(tmp_path, name, *job, *as_words(base := PAPER))
        else:
            shutil.copytree(tmp_path / "first", tmp_path / name)
        changed = PAPER if name == "preset" else base | {option: new}
        assert not resumes_as_finished(tmp_path, name, *job, *as_words(changed)), option
