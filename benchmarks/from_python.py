#!/usr/bin/env python3
"""Times spotwise.deconvolve on objects in memory beside the command on their files, in turn.

SET holds reference.h5ad and spots.h5ad. Run this with a Python that has the wheel.
"""

import time
from pathlib import Path
from statistics import median

import anndata
import harness
import pandas as pd
import spotwise


def resident_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line for line in lines if line.startswith(field)).split()[1])


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("set", type=Path, metavar="SET")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    tissue, reference = (anndata.read_h5ad(args.set / f"{name}.h5ad") for name in ("spots", "reference"))
    before = resident_bytes("VmRSS")
    in_memory, on_files, peaks = [], [], []
    for _ in range(args.repeats):
        start = time.perf_counter()
        spotwise.deconvolve(tissue, reference, progress=False)
        in_memory.append(time.perf_counter() - start)
        peaks.append(resident_bytes("VmHWM") - before)
        on_files.append(harness.deconvolve(args.program, args.set, args.set / "out").seconds)

    counts_bytes = tissue.X.data.nbytes + tissue.X.indices.nbytes
    print(f"Python {median(in_memory):.1f} s, the command {median(on_files):.1f} s")
    print(f"Python added {peaks[0] / 1e9:.2f} GB to counts of {counts_bytes / 1e9:.2f} GB")
    written = pd.read_csv(args.set / "out/proportions.csv").iloc[:, 2:].to_numpy()
    targets = harness.Targets()
    targets.at_most("largest difference", float(abs(tissue.obsm["spotwise"].to_numpy() - written).max()), 1e-5)
    targets.at_most("time over the command's", median(in_memory) / median(on_files), 1)
    targets.at_most("added memory over the counts'", peaks[0] / counts_bytes, 0.75)
    targets.finish()


if __name__ == "__main__":
    main()
