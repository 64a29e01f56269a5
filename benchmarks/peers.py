#!/usr/bin/env python3
"""Times spotwise beside a peer, as whole processes in turn, on an atlas of bins with known truth.

DATA holds truth/pbmc_ifnb, and has make_atlas.py and run_peer.py in ../tools. Run this with a Python that has
benchmarks/requirements.txt. Each program first runs once unmeasured, to fill its caches.
"""

import sys
import time
from pathlib import Path
from statistics import median

import h5py
import harness

# For each peer and size: the most time, RMSE (both against the peer's) and gigabytes.
TARGETS = {
    ("rctd", 10_000): (1 / 8, 0.95, None),
    ("flashdeconv", 100_000): (0.18, 0.8, 1),
    ("flashdeconv", 1_000_000): (0.06, 0.8, 0.6),
}


def seconds_to_read(spots: Path) -> float:
    """What merely reading the counts through HDF5 takes, a piece at a time."""
    start = time.perf_counter()
    with h5py.File(spots) as file:
        for array in file["X"].values():
            for first in range(0, len(array), 1 << 18):
                array[first : first + (1 << 18)]
    return time.perf_counter() - start


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--work", type=Path, required=True, help="folder for the atlases, which are kept")
    parser.add_argument("--peer", choices=["rctd", "flashdeconv"], default="rctd")
    parser.add_argument("--bins", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    atlas = harness.atlas(args.data, args.work, args.bins)

    def peer(folder: Path) -> harness.Cost:
        runner = args.data / "../tools/run_peer.py"
        return harness.run([sys.executable, runner, args.peer, folder, folder / f"{args.peer}.csv"])

    def ours() -> harness.Cost:
        return harness.deconvolve(args.program, atlas, atlas / "out")

    peer(harness.atlas(args.data, args.work, 400))
    ours()
    costs = zip(*[(ours(), peer(atlas)) for _ in range(args.repeats)], strict=True)
    figures = []
    for name, runs, table in zip(("spotwise", args.peer), costs, ("out/proportions", args.peer), strict=True):
        rmse, _ = harness.score(args.program, atlas / f"{table}.csv", atlas / "truth.csv")
        gigabytes = max(run.peak_bytes for run in runs) / 1e9
        print(f"{name}: {', '.join(f'{run.seconds:.2f}' for run in runs)} s, {gigabytes:.2f} GB, RMSE {rmse:.4f}")
        figures.append((median(run.seconds for run in runs), rmse, gigabytes))

    print(f"reading the counts alone: {median(seconds_to_read(atlas / 'spots.h5ad') for _ in range(3)):.2f} s")
    targets = harness.Targets()
    time_limit, rmse_limit, memory_limit = TARGETS.get((args.peer, args.bins), (1, 1, None))
    targets.at_most("time over the peer's", figures[0][0] / figures[1][0], time_limit)
    targets.at_most("RMSE over the peer's", figures[0][1] / figures[1][1], rmse_limit)
    if memory_limit:
        targets.at_most("peak gigabytes", figures[0][2], memory_limit)
    targets.finish()


if __name__ == "__main__":
    main()
