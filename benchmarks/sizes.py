#!/usr/bin/env python3
"""Makes simulated tissue larger in one way at a time, and checks that time and memory grow no more than it does.

It also checks the memory that spotwise predicts. The ten million spots need 5 GB of memory and 15 GB of disk.
"""

import shutil
import sys
from pathlib import Path

import harness

BASE: dict[str, int] = {"--spots": 250_000, "--slices": 4, "--types": 10, "--genes": 4000, "--reference-cells": 5000}
# Each change, and the factor by which it multiplies the work. Slices add none. Genes beyond the 2,000 chosen and cells
# beyond those kept are only read, and the cells' entries are five times the spots'.
CHANGES = {"--slices": (200, 1.25), "--genes": (20_000, 1.5), "--reference-cells": (500_000, 2), "--types": (50, 5)}

# It runs apart, since a child's peak memory includes its parent's.
COMPRESS = "import anndata, sys; anndata.read_h5ad(sys.argv[1]).write_h5ad(sys.argv[2], compression='gzip')"


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="folder for the tissues, which are kept")
    parser.add_argument("--repeats", type=int, default=2, help="the fastest counts")
    parser.add_argument("--ten-million", action="store_true", help="run a million and ten million spots instead")
    args = parser.parse_args()
    targets = harness.Targets()

    def tissue(changes: dict[str, int]) -> Path:
        return harness.simulated(args.program, args.work, *(word for pair in (BASE | changes).items() for word in pair))

    def measure(name: str, folder: Path, *options: str) -> harness.Cost:
        runs = [harness.deconvolve(args.program, folder, folder / "out", *options) for _ in range(args.repeats)]
        cost, record = min(runs, key=lambda run: run.seconds), harness.record(folder / "out")
        shutil.rmtree(folder / "out")
        stages = ", ".join(f"{stage['name']} {stage['seconds']:.1f}" for stage in record["stages"])
        print(f"{name}: {cost.seconds:.1f} s, {cost.peak_bytes / 1e9:.2f} GB ({stages})")
        targets.at_most("  predicted memory's error", abs(record["predicted_peak_bytes"] / cost.peak_bytes - 1), 0.25)
        return cost

    if args.ten_million:
        one, ten = (measure(f"{n} spots", tissue({"--spots": n, "--spot-counts": 100})) for n in (10**6, 10**7))
        targets.at_most("  time over a million's", ten.seconds / one.seconds, 11)
        targets.at_most("  gigabytes", ten.peak_bytes / 1e9, 4.5)
        targets.finish()

    base = measure("base", tissue({}))
    compressed = args.work / "simulated-gzip"
    if not compressed.exists():
        compressed.mkdir()
        for name in ("reference.h5ad", "spots.h5ad"):
            harness.run([sys.executable, "-c", COMPRESS, tissue({}) / name, compressed / name])
    targets.at_most("  time over the base's", measure("gzip", compressed).seconds / base.seconds, 1.5)
    for option, (size, factor) in CHANGES.items():
        cost = measure(f"{option} {size}", tissue({option: size}))
        targets.at_most("  time over the base's", cost.seconds / base.seconds, factor)

    small, large = (
        measure(f"paper, {n} spots", tissue({"--spots": n}), "--preset", "paper") for n in (25_000, 100_000)
    )
    targets.at_most("  time over that of a quarter of the spots", large.seconds / small.seconds, 6)
    targets.at_most("  gigabytes", large.peak_bytes / 1e9, 4)
    targets.finish()


if __name__ == "__main__":
    main()
