#!/usr/bin/env python3
"""Times spotwise on the shapes that instruments give, in turn with a peer or an earlier spotwise, on the same h5ad.

DATA has make_shapes.py and run_peer.py in ../tools. Run this with a Python that has benchmarks/requirements.txt.
All shapes need 12 GB of memory and 40 GB of disk.
"""

import shutil
import sys
from pathlib import Path
from statistics import median

import h5py
import harness
import numpy as np

# What each shape is held against, the most of that one's time that it may take, and its options.
SHAPES: dict[str, tuple[str, float, list[str]]] = {
    "visium_slide": ("flashdeconv", 0.5, []),
    "visium_study": ("flashdeconv", 0.2, []),
    "hd_8um": ("flashdeconv", 0.08, []),
    "cells": ("flashdeconv", 0.1, ["--mode", "cells"]),
    "hd_2um": ("sainsc", 0.25, []),
    "many_types": ("earlier", 0.4, ["--mode", "cells"]),
    "split": ("earlier", 0.6, ["--split-counts"]),
}
SECONDS_TO_REPEAT = 20


def write_four_copies(source: Path, target: Path) -> None:
    """Side by side in one slice."""
    with h5py.File(source) as one, h5py.File(target, "w") as four:
        one.copy("var", four)
        for name in ("/", "X", "obs", "obsm"):
            four.require_group(name).attrs.update(one[name].attrs)
        rows, genes = one["X"].attrs["shape"]
        four["X"].attrs["shape"] = (4 * rows, genes)
        for name in ("X/data", "X/indices"):
            four[name] = np.tile(one[name], 4)
        four["X/indptr"] = np.append(0, np.cumsum(np.tile(np.diff(one["X/indptr"]), 4)))
        four["obs/_index"] = np.arange(4 * rows).astype("S9")
        places = one["obsm/spatial"][:]
        sides = np.ptp(places, axis=0) + 2
        four["obsm/spatial"] = np.concatenate([places + sides * divmod(copy, 2) for copy in range(4)])


def check_growth(program: Path, folder: Path, targets: harness.Targets) -> None:
    larger = folder.with_name(f"{folder.name}_x4")
    if not larger.exists():
        larger.mkdir()
        (larger / "reference.h5ad").symlink_to((folder / "reference.h5ad").resolve())
        write_four_copies(folder / "spots.h5ad", larger / "spots.h5ad")
    records = []
    for tissue in (folder, larger):
        cost = harness.deconvolve(program, tissue, tissue / "out", "--no-csv", "--no-layers")
        records.append(record := harness.record(tissue / "out"))
        shutil.rmtree(tissue / "out")
        print(f"{record['spots']} bins: {cost.seconds:.1f} s, {record['by_rank']['peak_bytes'][0] / 1e9:.2f} GB")
    small, large = (record["by_rank"]["peak_bytes"][0] for record in records)
    targets.at_most("memory at four times the bins", large / small, 1.25)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--work", type=Path, required=True, help="folder for the shapes, which are kept")
    parser.add_argument("--earlier", type=Path, required=True, help="the program of 0.2.0")
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--growth", action="store_true", help="also run hd_2um at four times its size")
    args = parser.parse_args()
    targets, tools = harness.Targets(), args.data / "../tools"

    def shape(name: str) -> Path:
        if not (args.work / name / "arguments").exists():
            harness.run([sys.executable, tools / "make_shapes.py", args.program, args.work, name])
        return Path(args.work / name)

    def run(who: str, folder: Path, options: list[str]) -> harness.Cost:
        if who not in ("spotwise", "earlier"):
            return harness.run([sys.executable, tools / "run_peer.py", who, folder, folder / "peer.csv"])
        shutil.rmtree(folder / "out", ignore_errors=True)
        return harness.deconvolve(args.earlier if who == "earlier" else args.program, folder, folder / "out", *options)

    for name in args.shapes:
        folder, (other, limit, options) = shape(name), SHAPES[name]
        run("spotwise", folder, options)  # fills the caches
        written = sum(path.stat().st_size for path in (folder / "out").iterdir()) / 1e9
        pairs: list[list[harness.Cost]] = []
        while sum(cost.seconds for pair in pairs for cost in pair) < SECONDS_TO_REPEAT:
            pairs.append([run(who, folder, options) for who in ("spotwise", other)])
        shutil.rmtree(folder / "out")
        ours, theirs = (median(cost.seconds for cost in costs) for costs in zip(*pairs, strict=True))
        gigabytes, their_gigabytes = (cost.peak_bytes / 1e9 for cost in pairs[0])
        print(f"{name}: {ours:.2f} s, {gigabytes:.2f} GB, writing {written:.2f} GB", end="; ")
        print(f"{other}: {theirs:.2f} s, {their_gigabytes:.2f} GB; {len(pairs)} run(s) of each")
        targets.at_most("  time over the other's", ours / theirs, limit)
        if name == "hd_2um":
            targets.at_most("  gigabytes of memory", gigabytes, 2)
            targets.at_most("  gigabytes written", written, 5.5)
    if args.growth:
        check_growth(args.program, shape("hd_2um"), targets)
    targets.finish()


if __name__ == "__main__":
    main()
