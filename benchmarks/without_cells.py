#!/usr/bin/env python3
"""Scores --profiles, --markers and --types on the sets with known truth.

A set's reference gives only its types' means, up to 15 markers of each, and their number. The twelve sets of
DATA/free_baselines.csv are held against the scores recorded there, and all against a run with the single cells.
"""

import tempfile
from pathlib import Path
from statistics import geometric_mean

import anndata
import harness
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from truth_sets import TruthSet, collections, on_each_core, read_truth

# The recorded method that each is held against, and the most of its RMSE that it may have.
TARGETS = {
    "profiles": ("spotwise_cells", 1.03),
    "markers": ("spotwise_cells", 1.28),
    "types": ("overdispersed_lda", 0.8),
}


def mean_profiles(cells: anndata.AnnData) -> pd.DataFrame:
    members = pd.get_dummies(cells.obs["cell_type"].astype(str), dtype=float)
    return pd.DataFrame(sparse.csr_matrix(cells.X).T @ (members / members.sum()), cells.var_names, members.columns)


def list_markers(means: pd.DataFrame, tissue: anndata.AnnData) -> pd.DataFrame:
    """Each type's best gene, and others that are twice as common in it. As in the baselines, they are among the
    thousand genes that vary most in the tissue."""
    counts = tissue[:1500, tissue.var_names.intersection(means.index)].to_df()
    even = np.outer(counts.sum(axis=1), counts.sum()) / counts.to_numpy().sum() + 1e-9
    spread = ((counts - even) ** 2 / (even + even**2 / 100)).clip(upper=len(counts)).mean()
    shares = means.loc[spread[counts.sum() > 0].nlargest(1000).index]
    shares /= shares.sum()
    others, floor = shares.rsub(shares.sum(axis=1), axis=0) / (shares.shape[1] - 1), 0.1 / len(shares)
    best = {name: fold.nlargest(15) for name, fold in ((shares + floor) / (others + floor)).items()}
    pairs = [(name, gene) for name, fold in best.items() for gene in fold.index[: max(1, (fold > 2).sum())]]
    return pd.DataFrame(pairs, columns=["cell_type", "gene"])


def measure(program: Path, one: TruthSet, seed: int) -> list[dict[str, str | float]]:
    tissue = anndata.read_h5ad(one.folder / "spots.h5ad")
    truth = read_truth(one.folder, tissue.obs_names)
    truth = truth.loc[:, truth.sum() > 0]
    means = mean_profiles(anndata.read_h5ad(one.folder / "reference.h5ad"))
    rows: list[dict[str, str | float]] = []
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        means.to_csv(work / "profiles.csv")
        list_markers(means[truth.columns], tissue).to_csv(work / "markers.csv")
        ways: dict[str, Path | int] = {way: work / f"{way}.csv" for way in ("profiles", "markers")}
        for way, given in (ways | {"types": truth.shape[1], "reference": one.folder / "reference.h5ad"}).items():
            words: harness.Command = [f"--{way}", given, "--seed", seed, "--out", work / way]
            cost = harness.run([program, "deconvolve", "--spatial", one.folder / "spots.h5ad", *words], threads=1)
            found = anndata.read_h5ad(work / way / "result.h5ad").to_df()
            scored = (found.notna().all(axis=1) & truth.notna().all(axis=1)).to_numpy()
            known = truth[scored].to_numpy()
            guess = (found if way == "types" else found.reindex(columns=truth.columns, fill_value=0))[scored].to_numpy()
            r = np.nan_to_num(np.corrcoef(known.T, guess.T)[: known.shape[1], known.shape[1] :])
            order = linear_sum_assignment(-r)[1] if way == "types" else np.arange(len(r))
            rmse, pearson = np.sqrt(np.mean((guess[:, order] - known) ** 2)), r[:, order].diagonal().mean()
            rows.append({"set": one.name, "way": way, "rmse": rmse, "r": pearson, "seconds": cost.seconds})
    return rows


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--all", action="store_true", help="also the sets without recorded scores")
    args = parser.parse_args()
    recorded = pd.read_csv(args.data / "free_baselines.csv").pivot_table("rmse", "set", "method")
    sets = [one for some in collections(args.data).values() for one in some if args.all or one.name in recorded.index]
    rows = on_each_core(lambda one: measure(args.program, one, args.seed), sets)
    table = pd.DataFrame([row for of_set in rows for row in of_set]).pivot_table(index="set", columns="way")
    print(table.round(3).to_string())
    targets = harness.Targets()
    for way, (method, limit) in TARGETS.items():
        for name, part in table.groupby(np.where(table.index.isin(recorded.index), "recorded", "other")):
            error, time = (part[figure, way] / part[figure, "reference"] for figure in ("rmse", "seconds"))
            print(
                f"--{way}, {len(part)} {name} sets: r {part['r', way].mean():.3f}; over the cells', RMSE "
                f"{geometric_mean(error):.2f} (at worst {error.max():.2f}), time {geometric_mean(time):.2f} "
                f"(at worst {time.max():.2f})"
            )
        ratios = (table["rmse", way] / recorded[method]).dropna()
        targets.at_most(f"  RMSE over that of {method}", geometric_mean(ratios), limit)
    targets.finish()


if __name__ == "__main__":
    main()
