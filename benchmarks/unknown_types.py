#!/usr/bin/env python3
"""Drops each type that has a fifth of a set's cells from its reference, and scores the unknown types as that type.

In the real tumours, the cancer cells are dropped, and the pathologist's regions stand in for their map.
"""

import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import harness
import numpy as np
import pandas as pd
from dropped_types import Case, list_cases, real_slides
from truth_sets import collections, on_each_core, read_truth, study_of


def measure(program: Path, case: Case, *options: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        fractions = case.deconvolve(program, Path(out), *options).dropna()
        verdict = harness.record(Path(out))["reference_fit"]
    unknown = fractions.filter(regex=r"^unknown \d+$").sum(axis=1)
    found = {"verdict": verdict, "unknown": unknown.mean(), "r": np.nan, "rmse": np.nan}
    if case.where is not None:
        fractions[case.dropped] = unknown
        found["r"] = unknown.corr(case.where) if unknown.any() else 0
    if case.has_truth:
        truth = read_truth(case.folder, fractions.index)
        errors = fractions.reindex(columns=truth.columns, fill_value=0) - truth
        found["rmse"] = np.sqrt((errors**2).mean(axis=None))
    return found


def measure_case(program: Path, case: Case) -> dict[str, Any]:
    row = {"set": case.folder.name, "dropped": case.dropped, **measure(program, case)}
    if case.dropped:
        told = measure(program, case, "--unknown-types", "1")
        row |= {"told_r": told["r"], "told_rmse": told["rmse"]}
    return row


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--work", type=Path, required=True, help="folder for the altered inputs, which are kept")
    parser.add_argument("--sets", type=Path, nargs="+", metavar="SET", help="in place of DATA's")
    parser.add_argument("--study", help="only its sets")
    args = parser.parse_args()
    folders = [one.folder for sets in collections(args.data).values() for one in sets] + real_slides(args.data)
    folders = [folder for folder in args.sets or folders if args.study in (None, study_of(folder.name))]
    table = pd.DataFrame(on_each_core(lambda case: measure_case(args.program, case), list_cases(folders, args.work)))
    print(table.round(3).to_string(index=False, na_rep=""))

    whole = table[table["dropped"] == ""]
    drops = table[(table["dropped"] != "") & table["rmse"].notna()]
    whole_rmse = drops["set"].map(whole.groupby("set")["rmse"].mean())
    print(f"{len(drops)} drops: RMSE over the whole reference's is {geometric_mean(drops['rmse'] / whole_rmse):.2f}")
    print(f"{np.mean(drops['verdict'] != 'good'):.2f} of them are not called good")
    targets = harness.Targets()
    targets.at_least("come back by default", np.mean(drops["r"] > 0.6), 0.75)
    targets.at_least("come back when told", np.mean(drops["told_r"] > 0.6), 0.9)
    targets.at_most("RMSE when told, over the whole reference's", geometric_mean(drops["told_rmse"] / whole_rmse), 1.2)
    targets.at_most(f"of {len(whole)} whole references, over 2% unknown", np.mean(whole["unknown"] > 0.02), 0.05)
    targets.at_least("whole references that are good", np.mean(whole["verdict"] == "good"), 0.55)
    targets.finish()


if __name__ == "__main__":
    main()
