#!/usr/bin/env python3
"""Scores `--cells-per-spot` against obs/n_cells, and the intervals of `--type-groups`, on the sets with known truth.

Each type is grouped with the one that it is most like in the reference, closest pairs first.
"""

import tempfile
from pathlib import Path
from statistics import fmean

import anndata
import harness
import numpy as np
import pandas as pd
from truth_sets import collections


def pair_types(reference: anndata.AnnData) -> pd.Series:
    means = reference.to_df().groupby(reference.obs["cell_type"].astype(str)).mean()
    likeness = np.sqrt(means).T.corr().stack().sort_values(ascending=False)
    groups: dict[str, str] = {}
    for first, second in likeness.index:
        if first != second and not {first, second} & groups.keys():
            groups[first] = groups[second] = first
    return pd.Series({name: groups.get(name, name) for name in means.index})


def measure(program: Path, folder: Path, out: Path) -> dict[str, float] | None:
    counted = anndata.read_h5ad(folder / "spots.h5ad", backed="r").obs.get("n_cells")
    if counted is None or counted.nunique() == 1:
        return None
    groups = pair_types(anndata.read_h5ad(folder / "reference.h5ad"))
    groups.to_csv(out / "pairs.csv", header=False)
    harness.deconvolve(
        program, folder, out, "--cells-per-spot", str(counted.mean()), "--type-groups", out / "pairs.csv"
    )
    cells = anndata.read_h5ad(out / "result.h5ad").layers["cells"].sum(axis=1)
    coarse = anndata.read_h5ad(out / "groups.h5ad")
    fine = pd.read_csv(folder / "truth.csv", index_col=0).rename(index=str).loc[coarse.obs_names]
    truth = fine.reindex(columns=groups.index, fill_value=0).T.groupby(groups).sum().T[coarse.var_names].to_numpy()
    return {
        "cells' error": np.sqrt(np.nanmean((cells - counted) ** 2)) / counted.mean(),
        "the mean's error": counted.std() / counted.mean(),
        "groups' coverage": (
            (coarse.layers["lower"] <= truth + 1e-6) & (truth - 1e-6 <= coarse.layers["upper"])
        ).mean(),
    }


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    args = parser.parse_args()
    rows = {}
    for sets in collections(args.data).values():
        for one in sets:
            with tempfile.TemporaryDirectory() as out:
                if scores := measure(args.program, one.folder, Path(out)):
                    rows[one.name] = scores
    table = pd.DataFrame(rows).T
    print(table.round(3), f"{len(table)} sets", table.mean().round(3), sep="\n")
    targets = harness.Targets()
    targets.at_most("cells' error over the mean's", fmean(table["cells' error"] / table["the mean's error"]), 0.75)
    targets.at_least("groups' coverage, worst set", table["groups' coverage"].min(), 0.8)
    targets.finish()


if __name__ == "__main__":
    main()
