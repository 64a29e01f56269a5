#!/usr/bin/env python3
"""Scores `--mode cells` on segmented cells with known types, as they are and with a fifth of them mixed into pairs.

Each SET holds reference.h5ad, spots.h5ad and truth.csv. --peer also runs rctd-py's doublet mode, and needs a Python
that has benchmarks/requirements.txt.
"""

import sys
from pathlib import Path

import anndata
import harness
import numpy as np
import pandas as pd
import scipy.sparse
from scipy.spatial import KDTree
from truth_sets import read_truth


def true_types(folder: Path, names: pd.Index) -> pd.Series:
    return read_truth(folder, names).dropna().idxmax(axis=1).reindex(names)


def make_pairs(source: Path, folder: Path, copies: int = 1) -> Path:
    """A pair's second cell is of another type: the nearest for half of them, and any for the rest. Half of each kind
    are thinned to one cell's depth, so that depth alone cannot tell them."""
    if (folder / "spots.h5ad").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "reference.h5ad").unlink(missing_ok=True)
    (folder / "reference.h5ad").symlink_to((source / "reference.h5ad").resolve())
    cells = anndata.read_h5ad(source / "spots.h5ad")
    cells = cells[true_types(source, cells.obs_names).notna().to_numpy()]
    types, places = true_types(source, cells.obs_names).to_numpy(), cells.obsm["spatial"]
    trees = {name: KDTree(places[types != name]) for name in set(types)}
    random = np.random.default_rng(0)
    parts: list[anndata.AnnData] = []
    for _ in range(copies):
        counts, paired = cells.X.toarray().astype(int), random.random(cells.n_obs) < 0.2
        for i in np.flatnonzero(paired):
            others = np.flatnonzero(types != types[i])
            other = others[trees[types[i]].query(places[i])[1]] if random.random() < 0.5 else random.choice(others)
            both = counts[i] + cells.X[other].toarray()[0].astype(int)
            counts[i] = random.binomial(both, random.choice([0.5, 1]))
        part = anndata.AnnData(scipy.sparse.csr_matrix(counts, dtype="f4"), cells.obs[[]], cells.var[[]])
        part.obs["paired"], part.obsm["spatial"] = paired, places
        part.obs["slice"] = [f"{len(parts)}{name}" for name in cells.obs.get("slice", [""] * cells.n_obs)]
        parts.append(part)
    anndata.concat(parts, index_unique="-").write_h5ad(folder / "spots.h5ad")
    return folder


def calibration_error(probability: pd.Series, right: pd.Series) -> float:
    """The mean gap between the two, within tenths of the probability."""
    return float((probability - right).groupby((probability * 10).clip(upper=9) // 1).sum().abs().sum() / len(right))


def tell_apart(called: pd.Series, folder: Path) -> float:
    """The mean of the shares of pairs and of single cells that are called so."""
    paired = anndata.read_h5ad(folder / "spots.h5ad", backed="r").obs["paired"]
    called = called.reindex(paired.index, fill_value=False)
    return float(called[paired].mean() + 1 - called[~paired].mean()) / 2


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("sets", type=Path, nargs="+", metavar="SET")
    parser.add_argument("--work", type=Path, required=True, help="folder for the pairs, which are kept")
    parser.add_argument("--peer", type=Path, metavar="TOOLS", help="the folder of run_peer.py")
    parser.add_argument("--copies", type=int, default=1, help="of the tissue, each with pairs of its own, for timing")
    parser.add_argument("--least", type=float, help="the share of right labels to ask for, with their calibration")
    args = parser.parse_args()
    targets = harness.Targets()

    def label(folder: Path, out: Path) -> tuple[pd.DataFrame, float]:
        seconds = harness.deconvolve(args.program, folder, out, "--mode", "cells").seconds
        return pd.read_csv(out / "labels.csv", dtype={"spot": str, "first_type": str}, index_col="spot"), seconds

    for source in args.sets:
        pairs = make_pairs(source, args.work / f"{source.name}-{args.copies}", args.copies)
        labels, _ = label(source, pairs / "single")
        truth = true_types(source, labels.index).dropna()
        labels = labels.loc[truth.index]
        right = labels["first_type"] == truth
        error = calibration_error(labels["probability"], right)
        mixed, seconds = label(pairs, pairs / "out")
        ours = tell_apart(mixed["class"] == "doublet", pairs)
        shares = labels["class"].value_counts(normalize=True).round(3).to_dict()
        print(f"{source.name}: right {right.mean():.3f}, calibration {error:.3f}, pairs {ours:.3f}, {shares}")
        if args.least:
            targets.at_least("  right", right.mean(), args.least)
            targets.at_most("  calibration", error, 0.05)
        if args.peer:
            cost = harness.run([sys.executable, Path(__file__).with_name("rctd_doublets.py"), args.peer, pairs])
            classes = pd.read_csv(pairs / "rctd.csv", dtype={"spot": str}, index_col="spot")["class"]
            theirs = max(tell_apart(classes.isin(kinds), pairs) for kinds in (DOUBLETS[:1], DOUBLETS[:2], DOUBLETS))
            targets.at_least("  pairs told apart", ours, theirs)
            print(f"  {len(mixed)} cells: {seconds:.1f} s against {cost.seconds:.0f} s, {seconds / cost.seconds:.4f}")
    targets.finish()


# RCTD gets the best of three readings of its classes.
DOUBLETS = ["doublet_certain", "doublet_uncertain", "reject"]

if __name__ == "__main__":
    main()
