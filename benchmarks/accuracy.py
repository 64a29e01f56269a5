#!/usr/bin/env python3
"""Scores the fractions and their intervals on the sets with known truth, against the peers' recorded scores.

DATA holds baselines.csv with truth/, and more_truth/ and hard_truth/ with their own.
"""

from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import anndata
import harness
import numpy as np
from numpy.typing import NDArray
from truth_sets import TruthSet, collections, read_truth, run_each

NOT_PEERS = {"uniform", "prototype_default", "prototype_paper"}
Fractions = NDArray[np.float64]


@dataclass
class Scores:
    rmse: float
    jsd: float
    over_rctd: float
    jsd_over_rctd: float
    over_best_peer: float
    least_share: float  # estimated over true, among the types with 1% of the cells
    interval_score: float  # over that of p ± 0.7 √(p(1 - p))
    covered: float
    covered_present: float


def interval_score(lower: Fractions, upper: Fractions, truth: Fractions) -> float:
    return float(np.nanmean(upper - lower + 20 * (np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0))))


def plain_interval_score(fractions: Fractions, truth: Fractions) -> float:
    half = 0.7 * np.sqrt(np.abs(fractions * (1 - fractions)))
    return interval_score(np.maximum(fractions - half, 0), np.minimum(fractions + half, 1), truth)


def measure(program: Path, one: TruthSet, out: Path) -> Scores:
    result = anndata.read_h5ad(out / "result.h5ad")
    truth = read_truth(one.folder, result.obs_names).reindex(columns=result.var_names, fill_value=0).to_numpy()
    fractions, lower, upper = result.X, result.layers["lower"], result.layers["upper"]
    held = (lower <= truth) & (truth <= upper)
    common = truth.mean(0) >= 0.01
    rmse, jsd = one.score(program, out)
    return Scores(
        rmse,
        jsd,
        rmse / one.peers["rctd"][0],
        jsd / one.peers["rctd"][1],
        rmse / min(score for method, (score, _) in one.peers.items() if method not in NOT_PEERS),
        (np.nanmean(fractions, 0)[common] / truth.mean(0)[common]).min(),
        interval_score(lower, upper, truth) / plain_interval_score(fractions, truth),
        held.mean(),
        held[truth > 0].mean(),
    )


def check_paper(program: Path, sets: list[TruthSet], seed: int, targets: harness.Targets) -> None:
    scores = run_each(program, sets, ["--preset", "paper", "--seed", seed], lambda one, out: one.score(program, out))
    for n, metric in enumerate(("RMSE", "JSD")):
        ratio = geometric_mean(scores[one.name][n] / one.peers["prototype_paper"][n] for one in sets)
        targets.at_most(f"the paper preset's {metric} off the prototype's", abs(ratio - 1), 0.1)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--extra", type=Path, help="more sets to report, laid out like DATA/more_truth")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    groups = collections(args.data, args.extra)

    scores: dict[str, list[Scores]] = {}
    for group, sets in groups.items():
        found = run_each(args.program, sets, ["--seed", args.seed], lambda one, out: measure(args.program, one, out))
        scores[group] = list(found.values())
        print(f"{group:27}RMSE   JSD    /RCTD  /RCTD  /best  share  score  covers present")
        for name, one in found.items():
            print(f"  {name:25}{'  '.join(f'{value:.3f}' for value in vars(one).values())}")
        means = (geometric_mean(vars(one)[key] + 1e-9 for one in found.values()) for key in Scores.__annotations__)
        print(f"  {'geometric mean':25}{'  '.join(f'{mean:.3f}' for mean in means)}", flush=True)

    targets = harness.Targets()
    older, newer, hard = scores["truth"], scores["more_truth"], scores["hard_truth"]
    targets.at_most("truth: RMSE over RCTD's", geometric_mean(one.over_rctd for one in older), 0.8)
    targets.at_most("truth: RMSE over the best peer's, worst set", max(one.over_best_peer for one in older), 1)
    targets.at_most("more_truth: RMSE over RCTD's", geometric_mean(one.over_rctd for one in newer), 0.75)
    targets.at_most("more_truth: JSD over RCTD's", geometric_mean(one.jsd_over_rctd for one in newer), 0.82)
    targets.at_most("more_truth: RMSE over RCTD's, worst set", max(one.over_rctd for one in newer), 1.02)
    targets.at_least("more_truth: least share that a type keeps", min(one.least_share for one in newer), 0.25)
    targets.at_most("hard_truth: RMSE over RCTD's", geometric_mean(one.over_rctd for one in hard), 0.87)
    targets.at_most("hard_truth: RMSE over RCTD's, worst set", max(one.over_rctd for one in hard), 1.03)
    targets.at_most("interval score", geometric_mean(one.interval_score for one in older + newer + hard), 0.95)
    targets.at_least("coverage, worst set", min(one.covered for one in older + newer + hard), 0.85)
    check_paper(args.program, groups["truth"], args.seed, targets)
    targets.finish()


if __name__ == "__main__":
    main()
