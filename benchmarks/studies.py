#!/usr/bin/env python3
"""Scores `spotwise atlas` on studies with known effects.

DATA holds truth/pbmc_ifnb, and has make_study.py and score_study.py in ../tools.
"""

import filecmp
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import harness
import numpy as np
import pandas as pd


def judge_folds(study: Path) -> dict[str, float]:
    """The estimates against expression.tsv, and where there is an effect, against the truth."""
    tests = pd.read_csv(study / "out/tests.tsv", sep="\t").merge(pd.read_csv(study / "effects.csv"), how="left")
    levels = pd.read_csv(study / "out/expression.tsv", sep="\t", index_col=0).stack() + 1
    before, after = (
        levels[pd.MultiIndex.from_arrays([tests["gene"], "E(" + tests["cell_type"] + f",{c})"])]
        for c in ("control", "treated")
    )
    gaps, effects = (tests["estimate"] - np.log2(after.to_numpy() / before.to_numpy())).abs(), tests.dropna()
    scores = {
        "median_gap": gaps.median(),
        "gap_99": gaps.quantile(0.99),
        "of_true_fold": (effects["estimate"] / effects["log2_fold"]).median(),
        "within_interval": ((effects["estimate"] - effects["log2_fold"]).abs() < 1.96 * effects["se"]).mean(),
        "largest_fold": tests["estimate"].abs().max(),
    }
    return {name: round(float(score), 3) for name, score in scores.items()}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--work", type=Path, required=True, help="folder for the studies, which are kept")
    parser.add_argument("--seeds", type=int, default=8, help="of the studies")
    parser.add_argument("--first-seed", type=int, default=100, help="those under 100 were tuned on")
    parser.add_argument("--speed", action="store_true", help="also check the times, and a study of a million bins")
    args = parser.parse_args()
    tools, targets = args.data / "../tools", harness.Targets()

    def run(command: str, study: Path, out: str = "out", ranks: int = 0) -> harness.Cost:
        inputs: harness.Command = ["--reference", study / "reference.h5ad", "--samples", study / "samples.csv"]
        return harness.run(
            [*(harness.launcher(ranks) if ranks else []), args.program, command, *inputs, "--out", study / out]
        )

    def analyse(study: Path) -> dict[str, float]:
        cost = run("atlas", study)
        scores: dict[str, float] = json.loads(
            subprocess.check_output([sys.executable, tools / "score_study.py", study, study / "out"])
        )
        record = harness.record(study / "out")
        scores["r_hat"] = round(max(replicate["r_hat"] for replicate in record["replicates"]), 3)
        scores |= judge_folds(study)
        scores |= {"seconds": round(cost.seconds, 1), "gigabytes": round(cost.peak_bytes / 1e9, 3)}
        scores["memory_error"] = round(abs(record["predicted_peak_bytes"] / cost.peak_bytes - 1), 3)
        print(study.name, scores, flush=True)
        return scores

    results = []
    for seed in range(args.first_seed, args.first_seed + args.seeds):
        study = args.work / f"study-{seed}"
        if not (study / "profiles.csv").exists():
            harness.run(
                [sys.executable, tools / "make_study.py", args.data / "truth/pbmc_ifnb/reference.h5ad", study, seed]
            )
        results.append(analyse(study))
    mean = {key: fmean(result[key] for result in results) for key in results[0]}
    targets.at_most("false positives", mean["fpr"], 0.06)
    targets.at_most("FDR", mean["fdr"], 0.07)
    targets.at_least("power", mean["power"], 0.65)
    targets.at_least("effects within 1.96 se", mean["within_interval"], 0.9)
    targets.at_most("log2 folds off the profiles', 99th percentile", mean["gap_99"], 0.6)
    targets.at_most("profile error", mean["profiles"], 0.2)
    targets.at_most("predicted memory's error", mean["memory_error"], 0.25)
    targets.at_most("largest R-hat", max(result["r_hat"] for result in results), 1.1)

    if args.speed:
        targets.at_most("seconds, slowest study", max(result["seconds"] for result in results), 60)
        study = harness.simulated(args.program, args.work, "--study", "--spots", 1_000_000)
        alone, large = run("deconvolve", study, "alone"), analyse(study)
        print(f"deconvolve: {alone}")
        targets.at_most("a million bins: time over deconvolve's", large["seconds"] / alone.seconds, 1.5)
        targets.at_most("a million bins: memory over deconvolve's", 1e9 * large["gigabytes"] / alone.peak_bytes, 1.02)
        targets.at_most("a million bins: predicted memory's error", large["memory_error"], 0.25)
        targets.at_most("a million bins: FDR", large["fdr"], 0.08)
        run("atlas", study, "ranks", ranks=3)
        names = [table.name for table in (study / "out").glob("*.?sv")]
        targets.check(
            "the same tables on 3 ranks", filecmp.cmpfiles(study / "out", study / "ranks", names, False)[0] == names
        )
    targets.finish()


if __name__ == "__main__":
    main()
