#!/usr/bin/env python3
"""Prints the SD² paper's Table 1, RMSE / JSD of four variants at three resolutions, for both presets.

DATA holds truth/seqfish_sd2_half, seqfish_sd2 and seqfish_sd2_double.
"""

import tempfile
from pathlib import Path
from statistics import fmean

import harness

SETS = {"0.5×": "seqfish_sd2_half", "1×": "seqfish_sd2", "2×": "seqfish_sd2_double"}
# Each variant's options, and its figures in Li et al., Bioinformatics 2022.
VARIANTS: dict[str, tuple[list[str], list[tuple[float, float]]]] = {
    "Whole": ([], [(0.188, 0.198), (0.169, 0.216), (0.191, 0.153)]),
    "No spatial edges": (["--spatial-neighbours", "0"], [(0.301, 0.489), (0.181, 0.235), (0.233, 0.255)]),
    "No dropout genes": (["--gene-selection", "anova"], [(0.280, 0.431), (0.188, 0.245), (0.228, 0.237)]),
    "No autoencoder": (["--embedding", "svd"], [(0.315, 0.482), (0.182, 0.230), (0.238, 0.253)]),
}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--seeds", type=int, default=3, help="to average over")
    args = parser.parse_args()

    def measure(name: str, *options: str) -> tuple[float, float]:
        folder, scores = args.data / "truth" / name, []
        for seed in range(args.seeds):
            with tempfile.TemporaryDirectory() as out:
                harness.deconvolve(args.program, folder, Path(out), "--seed", seed, *options)
                scores.append(harness.score(args.program, Path(out) / "proportions.csv", folder / "truth.csv"))
        return fmean(rmse for rmse, _ in scores), fmean(jsd for _, jsd in scores)

    def show(variant: str, source: str, scores: list[tuple[float, float]]) -> None:
        print(f"| {variant} | {source} | {' | '.join(f'{rmse:.3f} / {jsd:.3f}' for rmse, jsd in scores)} |", flush=True)

    print(f"| Variant | | {' | '.join(SETS)} |\n|---|---|---|---|---|")
    for variant, (options, published) in VARIANTS.items():
        show(variant, "Published", published)
        for preset in ("paper", "default"):
            show("", f"`{preset}`", [measure(name, "--preset", preset, *options) for name in SETS.values()])


if __name__ == "__main__":
    main()
