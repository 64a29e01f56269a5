#!/usr/bin/env python3
"""Runs `spotwise atlas` and C-SIDE on a cut of a study from make_study.py, each on one core.

C-SIDE would take hours on a whole one. The cut has every third spot, each type's best markers, the best expressed genes
that change, and others at random. RSCRIPT needs spacexr 2.2 and hdf5r.
"""

import shutil
from pathlib import Path

import anndata
import harness
import numpy as np
import pandas as pd


def cut_study(source: Path, folder: Path, genes: int) -> pd.DataFrame:
    """Returns the effects that are left."""
    reference, effects = anndata.read_h5ad(source / "reference.h5ad"), pd.read_csv(source / "effects.csv")
    means = reference.to_df().groupby(reference.obs["cell_type"], observed=True).mean()
    shares = (means.T / means.sum(axis=1)).loc[lambda table: table.mean(axis=1) > 5e-5]
    effects = effects[effects["gene"].isin(shares.index)]
    levels = pd.Series([shares.loc[gene, kind] for gene, kind, _ in effects.to_numpy()], effects["gene"])
    chosen = [
        gene for kind in shares for gene in (shares[kind] / shares.sum(axis=1))[shares[kind] > 1e-3].nlargest(5).index
    ]
    chosen += [*levels.nlargest(genes // 5).index, *np.random.default_rng(0).permutation(shares.index)]
    chosen = sorted(list(dict.fromkeys(chosen))[:genes])
    folder.mkdir(parents=True, exist_ok=True)
    reference[:, chosen].copy().write_h5ad(folder / "reference.h5ad")
    for path in pd.read_csv(shutil.copy(source / "samples.csv", folder))["path"]:
        anndata.read_h5ad(source / path)[::3, chosen].copy().write_h5ad(folder / path)
    return effects[effects["gene"].isin(chosen)]


def show(name: str, tests: pd.DataFrame, effects: pd.DataFrame, cost: harness.Cost) -> None:
    tests = tests.merge(effects, how="left")
    right = (tests["estimate"] * tests["log2_fold"] > 0)[tests["q"] < 0.05]
    false_positives = (tests["p"][tests["log2_fold"].isna()] < 0.05).mean()
    print(
        f"{name}: {len(tests)} tests, false positives {false_positives:.3f}, {len(right)} calls, "
        f"FDR {(~right).mean():.2f}, power {right.sum() / len(effects):.2f} of {len(effects)}, {cost.seconds:.1f} s"
    )


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("study", type=Path, metavar="STUDY")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--genes", type=int, default=200)
    parser.add_argument("--rscript", default="Rscript")
    args = parser.parse_args()
    work, effects = args.work, cut_study(args.study, args.work, args.genes)
    inputs = ["--reference", work / "reference.h5ad", "--samples", work / "samples.csv", "--out", work / "out"]
    ours = harness.run([args.program, "atlas", *inputs], threads=1)
    show("spotwise", pd.read_csv(work / "out/tests.tsv", sep="\t"), effects, ours)
    tables = [work / "cside.csv", work / "cside-unfiltered.csv"]
    theirs = harness.run([args.rscript, Path(__file__).with_name("cside.R"), work, *tables], threads=1)
    for table in tables:
        show(table.stem, pd.read_csv(table), effects, theirs)


if __name__ == "__main__":
    main()
