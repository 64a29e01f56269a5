#!/usr/bin/env python3
"""Scores both presets on the sets with known truth, against the peers' and the prototype's recorded scores.

DATA holds baselines.csv, and a folder for each set under truth/.
"""

import tempfile
from pathlib import Path
from statistics import geometric_mean

import anndata
import harness
import numpy as np

NOT_PEERS = {"uniform", "prototype_default", "prototype_paper"}


def coverage(out: Path, truth_file: Path) -> tuple[float, float, float]:
    """How often the intervals hold the true fraction where it is not zero, and anywhere; and their mean width."""
    result = anndata.read_h5ad(out / "result.h5ad")
    rows = {next(iter(row.values())): row for row in harness.read_rows(truth_file)}
    truth = np.array([[float(rows[spot].get(kind, 0)) for kind in result.var_names] for spot in result.obs_names])
    lower, upper = result.layers["lower"], result.layers["upper"]
    held = (lower <= truth) & (truth <= upper)
    return held[truth > 0].mean(), held.mean(), np.nanmean(upper - lower)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    baselines: dict[str, dict[str, tuple[float, float]]] = {}
    for row in harness.read_rows(args.data / "baselines.csv"):
        baselines.setdefault(row["set"], {})[row["method"]] = (float(row["rmse"]), float(row["jsd"]))

    covered = {}

    def measure(name: str, *options: str) -> tuple[float, float]:
        folder = args.data / "truth" / name
        with tempfile.TemporaryDirectory() as out:
            harness.deconvolve(args.program, folder, Path(out), "--seed", args.seed, *options)
            if not options:
                covered[name] = coverage(Path(out), folder / "truth.csv")
            return harness.score(args.program, Path(out) / "proportions.csv", folder / "truth.csv")

    print(f"{'set':22} RMSE    JSD     /RCTD  /best  /proto | paper's RMSE and JSD, and over the prototype's")
    ratios = []
    for name, known in baselines.items():
        default, paper = measure(name), measure(name, "--preset", "paper")
        best_peer = min(rmse for method, (rmse, _) in known.items() if method not in NOT_PEERS)
        ratio = {
            "rctd": default[0] / known["rctd"][0],
            "rctd_jsd": default[1] / known["rctd"][1],
            "best": default[0] / best_peer,
            "prototype": default[0] / known["prototype_default"][0],
            "paper_RMSE": paper[0] / known["prototype_paper"][0],
            "paper_JSD": paper[1] / known["prototype_paper"][1],
        }
        ratios.append(ratio)
        print(
            f"{name:22} {default[0]:.4f}  {default[1]:.4f}  {ratio['rctd']:.3f}  {ratio['best']:.3f}  "
            f"{ratio['prototype']:.3f}  | {paper[0]:.4f}  {paper[1]:.4f}  "
            f"{ratio['paper_RMSE']:.3f}  {ratio['paper_JSD']:.3f}",
            flush=True,
        )

    mean = {key: geometric_mean(ratio[key] for ratio in ratios) for key in ratios[0]}
    print(f"JSD over RCTD's, geometric mean: {mean['rctd_jsd']:.3f}")
    print(f"{'intervals':22} present  all   width")
    for name, (present, anywhere, width) in covered.items():
        print(f"{name:22} {present:.3f}   {anywhere:.3f}  {width:.2f}")
    targets = harness.Targets()
    honest = sum(0.85 <= present <= 0.95 for present, _, _ in covered.values())
    targets.at_least("sets whose intervals cover 85 to 95% of the types present", honest, 12)
    targets.at_most("RMSE over RCTD's, geometric mean", mean["rctd"], 0.8)
    targets.at_most("RMSE over the best peer's, worst set", max(ratio["best"] for ratio in ratios), 1)
    for options in ([], ["--sample-spots", "2000"]):
        rmse, _ = measure("merfish_poa", "--gcn-weight", "1", *options)
        targets.at_most(" ".join(["the GCN alone on merfish_poa", *options]), rmse, 0.135)
    for metric in ("RMSE", "JSD"):
        targets.at_most(f"paper's {metric} off the prototype's, geometric mean", abs(mean[f"paper_{metric}"] - 1), 0.1)
    targets.finish()


if __name__ == "__main__":
    main()
