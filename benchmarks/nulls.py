#!/usr/bin/env python3
"""Scores `spotwise atlas` on studies that are drawn from real cells: nulls of many kinds, and some with changes."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count
from pathlib import Path

import harness
import pandas as pd
from cell_studies import Plan, write_study
from designs import SHORT_CHAINS

TISSUES = {
    "lung": "more_truth/lung_cosmx",
    "cortex": "truth/seqfish_sd2",
    "embryo": "cells/embryo_cells",
    "blood": "truth/pbmc_ifnb",
    "breast": "hard_truth/breast_wu",
}
NULLS = {
    "region of 2%": Plan(region=0.02),
    "region of 10%": Plan(region=0.1),
    "region of 50%": Plan(region=0.5),
    "unequal slices": Plan(size=0.06),
    "absent type": Plan(abundance=0),
    "rarer type": Plan(abundance=0.2),
    "unlisted type": Plan(abundance=3, unlisted=True),
    "niches": Plan(by_niche=True),
    "outlying donor": Plan(outlier=4),
}
CHANGES = {"changes": Plan(effects=100), "inductions": Plan(effects=60, folds=(3, 6)), "few changes": Plan(effects=8)}
MOST_FALSE = {"spots": 0.1, "cells": 0.25}  # guards against getting worse; the aim is 0.07 for both


@dataclass
class Study:
    tissue: str
    segmented: bool
    kind: str
    seed: int

    def run(self, program: Path, data: Path, work: Path) -> pd.DataFrame:
        """Its tests, with the true changes."""
        form, plan = "cells" if self.segmented else "spots", (NULLS | CHANGES)[self.kind]
        folder = work / f"{self.tissue}-{form}-{self.kind.replace(' ', '_')}-{self.seed}"
        if not (folder / "samples.csv").exists():
            write_study(data / TISSUES[self.tissue] / "reference.h5ad", self.segmented, plan, self.seed, folder)
        shutil.rmtree(folder / "out", ignore_errors=True)
        inputs: harness.Command = ["--reference", folder / "reference.h5ad", "--samples", folder / "samples.csv"]
        harness.run([program, "atlas", *inputs, "--out", folder / "out", *plan.options(), *SHORT_CHAINS], threads=1)
        tests, effects = pd.read_csv(folder / "out/tests.tsv", sep="\t"), pd.read_csv(folder / "effects.csv")
        both = tests.merge(effects.astype({"log2_fold": float}), how="outer")
        return both.assign(tissue=self.tissue, form=form, kind=self.kind, study=folder.name)


def list_studies(tissues: list[str], kinds: list[str], first_seed: int) -> Iterator[Study]:
    for t, tissue in enumerate(TISSUES):
        for k, kind in enumerate(NULLS | CHANGES):
            if tissue in tissues and kind in kinds:
                yield from (Study(tissue, segmented, kind, first_seed + 20 * t + k) for segmented in (False, True))


def score_nulls(tests: pd.DataFrame, targets: harness.Targets) -> None:
    rows = tests.assign(tests=tests["p"].notna(), small=tests["p"] < 0.05, calls=tests["q"] < 0.05)
    studies = rows.groupby(["kind", "study"])[["tests", "small", "calls"]].sum()
    kinds = studies.assign(studies=1, calling=studies["calls"] > 0).groupby("kind").sum()
    print(kinds.assign(small=kinds["small"] / kinds["tests"]).round(3), studies[studies["calls"] > 0], sep="\n")
    targets.at_most(f"nulls: p < 0.05, of {studies['tests'].sum()}", rows["small"].sum() / rows["tests"].sum(), 0.06)
    targets.at_least(f"  share of the {len(studies)} that make no call", (studies["calls"] == 0).mean(), 0.95)


def score_changes(form: str, tests: pd.DataFrame, targets: harness.Targets) -> None:
    for kind, some in tests.groupby("kind"):
        right = (some["estimate"] * some["log2_fold"] > 0)[some["q"] < 0.05]
        name = f"{kind} in {form}: FDR, at a power of {right.sum() / some['log2_fold'].count():.2f}"
        targets.at_most(name, 1 - right.mean(), MOST_FALSE[form])
    real = tests.dropna(subset=["log2_fold", "se"])
    held = (real["estimate"] - real["log2_fold"]).abs() < 1.96 * real["se"]
    targets.at_least("  effects within 1.96 se", held.mean(), 0.9)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--work", type=Path, required=True, help="folder for the studies, which are kept")
    parser.add_argument("--first-seed", type=int, default=2000, help="those under 2,000 were tuned on")
    parser.add_argument("--tissues", nargs="+", default=[*TISSUES], choices=[*TISSUES])
    parser.add_argument("--kinds", nargs="+", default=[*NULLS, *CHANGES], choices=[*NULLS, *CHANGES], metavar="KIND")
    args = parser.parse_args()
    with ThreadPoolExecutor(cpu_count()) as pool:
        studies = list_studies(args.tissues, args.kinds, args.first_seed)
        tests = pd.concat(pool.map(lambda study: study.run(args.program, args.data, args.work), studies))
    targets, changed = harness.Targets(), tests["kind"].isin(CHANGES)
    if not changed.all():
        score_nulls(tests[~changed], targets)
    for form, some in tests[changed].groupby("form"):
        score_changes(str(form), some, targets)
    targets.finish()


if __name__ == "__main__":
    main()
