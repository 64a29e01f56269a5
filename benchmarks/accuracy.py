#!/usr/bin/env python3
"""Scores both presets on the sets with known truth, against the peers' and the prototype's recorded scores.

DATA holds baselines.csv, and a folder for each set under truth/.
"""

import tempfile
from pathlib import Path
from statistics import geometric_mean

import harness

NOT_PEERS = {"uniform", "prototype_default", "prototype_paper"}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    baselines: dict[str, dict[str, tuple[float, float]]] = {}
    for row in harness.read_rows(args.data / "baselines.csv"):
        baselines.setdefault(row["set"], {})[row["method"]] = (float(row["rmse"]), float(row["jsd"]))

    def measure(name: str, *options: str) -> tuple[float, float]:
        folder = args.data / "truth" / name
        with tempfile.TemporaryDirectory() as out:
            harness.deconvolve(args.program, folder, Path(out), "--seed", args.seed, *options)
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
    targets = harness.Targets()
    targets.at_most("RMSE over RCTD's, geometric mean", mean["rctd"], 0.87)
    targets.at_most("RMSE over the best peer's, worst set", max(ratio["best"] for ratio in ratios), 1.10)
    for options in ([], ["--sample-spots", "2000"]):
        rmse, _ = measure("merfish_poa", "--gcn-weight", "1", *options)
        targets.at_most(" ".join(["the GCN alone on merfish_poa", *options]), rmse, 0.135)
    for metric in ("RMSE", "JSD"):
        targets.at_most(f"paper's {metric} off the prototype's, geometric mean", abs(mean[f"paper_{metric}"] - 1), 0.1)
    targets.finish()


if __name__ == "__main__":
    main()
