#!/usr/bin/env python3
"""Times each feature through the command, Python and R, on a small and a large simulated tissue.

The command's time is the whole process, with its files. Python's and R's are of the call, on objects in memory. Run
this with a Python that has the wheel, and with the R package in R_LIBS.
"""

import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anndata
import harness
import numpy as np
import pandas as pd
import spotwise
import spotwise.pl  # or its first figure would pay for loading matplotlib

SIZES = ["--types", "14", "--genes", "5000", "--spot-counts", "250", "--seed", "77"]


def save_for_r(data: anndata.AnnData, table: pd.DataFrame, stem: Path) -> None:
    for part, kind in (("indices", "i4"), ("indptr", "i4"), ("data", "f8")):
        np.asarray(getattr(data.X, part), kind).tofile(f"{stem}.{part}")
    table.to_csv(f"{stem}.csv")
    stem.with_suffix(".genes").write_text("\n".join(data.var_names) + "\n")


def seconds_of(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def measure(program: Path, folder: Path) -> pd.DataFrame:
    tissue, reference = (anndata.read_h5ad(folder / f"{name}.h5ad") for name in ("spots", "reference"))
    model = spotwise.deconvolve(tissue, reference, progress=False)
    model.save(folder / "model.h5ad")
    groups = {name: f"group{n // 3}" for n, name in enumerate(tissue.obsm["spotwise"])}
    pd.Series(groups).to_csv(folder / "groups.csv", header=False)
    calls: dict[str, Callable[[], Any]] = {
        "deconvolve": lambda: spotwise.deconvolve(tissue, reference, progress=False),
        "report": lambda: spotwise.report(tissue, folder / "report.html"),
        "maps": lambda: spotwise.pl.spatial(tissue).savefig(folder / "maps.png"),
        "pies": lambda: spotwise.pl.pies(tissue).savefig(folder / "pies.png"),
        "types": lambda: spotwise.pl.labels(tissue).savefig(folder / "types.png"),
        "bars": lambda: spotwise.pl.composition(tissue).savefig(folder / "bars.png"),
        "model": lambda: model.predict(tissue, progress=False),
        "labels": lambda: model.predict(tissue, mode="cells", progress=False),
        "groups": lambda: model.predict(tissue, cells_per_spot=5, type_groups=groups, progress=False),
        "split": lambda: model.split_counts(tissue, progress=False),
    }
    python = {name: seconds_of(call) for name, call in calls.items()}

    stored: harness.Command = ["--model", folder / "model.h5ad"]
    options: dict[str, harness.Command] = {
        "deconvolve": ["--reference", folder / "reference.h5ad"],
        "model": stored,
        "labels": [*stored, "--mode", "cells"],
        "groups": [*stored, "--cells-per-spot", 5, "--type-groups", folder / "groups.csv"],
        "split": [*stored, "--split-counts"],
    }
    command = {}
    for name, words in options.items():
        command[name] = harness.run(
            [program, "deconvolve", "--spatial", folder / "spots.h5ad", "--out", folder / "out", *words]
        ).seconds
        shutil.rmtree(folder / "out")

    places = pd.DataFrame(tissue.obsm["spatial"], tissue.obs_names, ["x", "y"])
    save_for_r(tissue, places, folder / "r_spots")
    save_for_r(reference, reference.obs[["cell_type"]], folder / "r_cells")
    lines = subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R"), folder], text=True).splitlines()
    r = {line.split()[0]: float(line.split()[1]) for line in lines}
    return pd.DataFrame({"command": command, "Python": python, "R": r})


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="folder for the tissues, which are kept")
    args = parser.parse_args()
    for spots in (3000, 400_000):
        folder = harness.simulated(args.program, args.work, "--spots", spots, *SIZES)
        print(f"{spots} spots, seconds:\n{measure(args.program, folder).round(2).to_string(na_rep='')}", flush=True)


if __name__ == "__main__":
    main()
