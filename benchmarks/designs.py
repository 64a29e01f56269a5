#!/usr/bin/env python3
"""Scores `spotwise atlas` on real donors, and on studies with batches, slopes and regions.

DATA holds truth/pbmc_ifnb and study/kang_donors, and has their tools in ../tools.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy as np
import pandas as pd
import study_variants

SHORT_CHAINS: harness.Command = ["--burn-in", 1, "--draws", 4, "--max-draws", 4]  # the tests do not use them


@dataclass
class Checks:
    program: Path
    data: Path
    work: Path
    targets: harness.Targets

    def tests(self, study: Path, *options: str | int | Path) -> pd.DataFrame:
        inputs: harness.Command = (
            [] if {"--samples", "--spatial"} & set(options) else ["--samples", study / "samples.csv"]
        )
        common: harness.Command = ["--reference", study / "reference.h5ad", "--out", study / "out", "--overwrite"]
        harness.run([self.program, "atlas", *inputs, *common, *options])
        return pd.read_csv(study / "out/tests.tsv", sep="\t")

    def made(self, name: str, tool: str, cells: str, *arguments: int) -> Path:
        if not (self.work / name).exists():
            harness.run(
                [sys.executable, self.data / "../tools" / tool, self.data / cells, self.work / name, *arguments]
            )
        return self.work / name

    def study(self, seed: int, effects: int = 300) -> Path:
        name = f"study-{seed}" if effects else f"null-{seed}"
        return self.made(name, "make_study.py", "truth/pbmc_ifnb/reference.h5ad", seed, effects)

    def null(self, name: str, tests: pd.DataFrame) -> None:
        self.targets.at_most(f"{name}: p < 0.05, of {len(tests)}", (tests["p"] < 0.05).mean(), 0.07)
        self.targets.at_most("  calls", (tests["q"] < 0.05).sum(), 3)

    def score(self, name: str, tests: pd.DataFrame, effects: pd.DataFrame, power: float) -> None:
        tests = tests.merge(effects, how="left")
        right = (tests["estimate"] * tests["log2_fold"] > 0)[tests["q"] < 0.05]
        self.targets.at_most(f"{name}: false positives", (tests["p"][tests["log2_fold"].isna()] < 0.05).mean(), 0.07)
        self.targets.at_most("  FDR", (~right).sum() / max(1, len(right)), 0.1)
        self.targets.at_least("  power", right.sum() / len(effects), power)

    def donors(self) -> None:
        study = self.made("donors", "make_donor_study.py", "study/kang_donors/cells.h5ad")
        tests = self.tests(study, "--baseline", "ctrl")
        known = (
            pd.read_csv(study / "pseudobulk.csv").query("q < 0.05").drop(columns=["p", "q"]).merge(tests, how="left")
        )
        found = (known["q"] < 0.05) & (known["estimate"] * known["log2_fold"] > 0)
        self.targets.at_least("donors: the labelled cells' calls that are found", found.mean(), 0.7)
        self.targets.check("  ISG15 in every type", found[known["gene"] == "ISG15"].all())
        self.targets.check(
            "  the chains converge", all(r["converged"] for r in harness.record(study / "out")["replicates"])
        )
        calls = [
            (self.tests(study, "--samples", sheet, *SHORT_CHAINS)["q"] < 0.05).sum()
            for sheet in study.glob("null-*.csv")
        ]
        self.targets.at_most(f"  calls in its {len(calls)} nulls", sum(calls), 3)

    def batches(self, seed: int) -> None:
        study, source = self.work / f"batches-{seed}", self.study(seed)
        if not study.exists():
            study_variants.with_batches(source, study)
        tests = self.tests(study, "--covariates", "batch", *SHORT_CHAINS)
        self.score("batches", tests, pd.read_csv(source / "effects.csv"), 0.3)

    def slope(self, seed: int) -> None:
        null = self.study(seed, effects=0)
        ages = (
            np.random.default_rng(seed).normal(np.repeat([45, 55], 4), 10).round()
        )  # so depth and abundance go with them
        pd.read_csv(null / "samples.csv").assign(age=ages).to_csv(null / "ages.csv", index=False)
        self.null("age", self.tests(null, "--samples", null / "ages.csv", "--contrast", "age", *SHORT_CHAINS))

    def regions(self, seed: int) -> None:
        effects, null = pd.read_csv(self.study(seed) / "effects.csv"), self.study(seed, effects=0)
        plain, changed = self.work / f"regions-{seed}", self.work / f"sides-{seed}"
        if not changed.exists():
            study_variants.with_regions(null, effects[:0], plain)
            study_variants.with_regions(null, effects, changed)
        for key in ("side", "niche", "distance"):
            self.null(key, self.tests(plain, "--region-key", key, *SHORT_CHAINS))
            self.null(
                f"{key}, one slice",
                self.tests(plain, "--spatial", plain / "s1.h5ad", "--region-key", key, *SHORT_CHAINS),
            )
        self.score("changes by side", self.tests(changed, "--region-key", "side", *SHORT_CHAINS), effects, 0.3)
        alone = self.tests(changed, "--spatial", changed / "s1.h5ad", "--region-key", "side", *SHORT_CHAINS).merge(
            effects, how="left"
        )
        calls = alone[alone["q"] < 0.05]
        print(f"  in one slice, {(calls['estimate'] * calls['log2_fold'] > 0).sum()} of {len(calls)} calls are right")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--work", type=Path, required=True, help="folder for the studies, which are kept")
    parser.add_argument("--seeds", type=int, default=1, help="of the simulated studies")
    parser.add_argument("--first-seed", type=int, default=100, help="those under 100 were tuned on")
    args = parser.parse_args()
    checks = Checks(args.program, args.data, args.work, harness.Targets())
    checks.donors()
    for seed in range(args.first_seed, args.first_seed + args.seeds):
        checks.batches(seed)
        checks.slope(seed)
        checks.regions(seed)
    checks.targets.finish()


if __name__ == "__main__":
    main()
