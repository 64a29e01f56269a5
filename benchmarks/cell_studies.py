"""Studies of eight donors that are drawn from real cells, as spots or as segmented cells, with known changes."""

from dataclasses import dataclass
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

DONORS, FEWEST_CELLS, FEWEST_SPOTS, MOST_GENES, DONOR_SD = 8, 40, 36, 3000, 0.15
Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Plan:
    """What differs between the first four donors, who are `a`, and the others, who are `b`."""

    region: float = 0
    """This share of each slice is drawn at random as the region `b`, which takes the conditions' place."""
    by_niche: bool = False
    size: float = 1
    """Of b's slices, against a's."""
    abundance: float = 1
    """Of the commonest type in b, against a."""
    unlisted: bool = False
    """The reference lacks that type."""
    outlier: float = 1
    """How much more than the others the last donor departs from the mean."""
    effects: int = 0
    folds: tuple[float, float] = (1, 2)
    """The range of their sizes, in log2. Those of over fourfold all go up."""

    def options(self) -> list[str]:
        if self.by_niche:
            return ["--region-key", "niche", "--niches", "4"]
        return ["--baseline", "a", *(["--region-key", "region"] if self.region else [])]


def read_cells(path: Path, random: np.random.Generator) -> tuple[anndata.AnnData, anndata.AnnData]:
    """Two halves: the reference, and the cells that fill the tissue."""
    data = anndata.read_h5ad(path)
    names = data.obs["cell_type"].astype(str)
    genes = np.sort(np.argsort(-np.asarray(data.X.sum(0)).ravel(), kind="stable")[:MOST_GENES])
    data = data[random.permutation(np.flatnonzero(names.map(names.value_counts()) >= FEWEST_CELLS)), genes]
    odd = (data.obs.groupby("cell_type", observed=True).cumcount() % 2 == 1).to_numpy()
    return data[~odd].copy(), data[odd].copy()


def draw_folds(means: Numbers, plan: Plan, random: np.random.Generator) -> Numbers:
    """Each gene changes in at most one type, which has at least half of the mean gene's share of it."""
    free, folds = means > 0.5 * means.mean(1, keepdims=True), np.zeros_like(means)
    for kind in np.arange(min(plan.effects, means.shape[1] // 8)) % len(means):
        if free[kind].any():
            gene, size = random.choice(np.flatnonzero(free[kind])), random.uniform(*plan.folds)
            free[:, gene], folds[kind, gene] = False, size * (1 if size > 2 else random.choice([-1, 1]))
    return folds


def write_study(cells: Path, segmented: bool, plan: Plan, seed: int, folder: Path) -> None:
    random = np.random.default_rng(seed)
    reference, pool = read_cells(cells, random)
    labels, types = pd.factorize(pool.obs["cell_type"].astype(str), sort=True)
    counts = scipy.sparse.csr_matrix(pool.X).toarray() * random.lognormal(0, 0.3, pool.n_vars)
    sizes, by_type = np.bincount(labels), np.argsort(labels, kind="stable")
    folds = draw_folds(np.stack([counts[labels == k].mean(0) for k in range(len(types))]), plan, random)
    folder.mkdir(parents=True, exist_ok=True)
    unlisted = plan.unlisted & (reference.obs["cell_type"] == types[sizes.argmax()])
    reference[~unlisted].copy().write_h5ad(folder / "reference.h5ad")
    for donor in range(DONORS):
        in_b = donor >= DONORS // 2
        side = round((50 if segmented else 24) * plan.size ** (in_b / 2))
        side = max(side, round((FEWEST_SPOTS / (plan.region or 1)) ** 0.5))
        fields = gaussian_filter(random.normal(size=(side, side, len(types))), (2, 2, 0), mode="wrap")
        weights = np.exp(1.5 * fields.reshape(side**2, -1) / fields.std() + random.normal(0, 0.3, len(types)))
        weights[:, sizes.argmax()] *= plan.abundance**in_b
        held = np.ones(side**2, int) if segmented else random.integers(3, 12, side**2)
        drawn = random.multinomial(held, weights / weights.sum(1, keepdims=True))
        spot, kind = np.divmod(np.repeat(np.arange(drawn.size), drawn.ravel()), len(types))
        cell = by_type[(sizes.cumsum() - sizes)[kind] + random.integers(0, sizes[kind])]
        members = scipy.sparse.csr_matrix((np.ones(len(cell)), (spot, cell)), (side**2, len(labels)))
        spread = DONOR_SD * (plan.outlier if donor == DONORS - 1 else 1)
        own = np.exp(spread * (random.normal(size=pool.n_vars) + random.normal(size=folds.shape)))
        rates = members @ (counts * (own * 2 ** (in_b * folds))[labels])
        rates *= min(1, 4000 / np.median(rates.sum(1)))
        regions = np.where(random.random(side**2) < plan.region, "b", "a")
        anndata.AnnData(
            scipy.sparse.csr_matrix(random.poisson(rates), dtype="f4"),
            pd.DataFrame({"region": regions}, [f"spot{i}" for i in range(side**2)]),
            pool.var[[]],
            obsm={"spatial": 10.0 * np.c_[np.divmod(np.arange(side**2), side)]},
        ).write_h5ad(folder / f"s{donor}.h5ad")
    kind, gene = np.nonzero(folds)
    effects = {"gene": pool.var_names[gene], "cell_type": types[kind], "log2_fold": folds[kind, gene]}
    pd.DataFrame(effects).to_csv(folder / "effects.csv", index=False)
    (folder / "commonest.txt").write_text(types[sizes.argmax()])
    names = [f"s{donor}" for donor in range(DONORS)]
    sheet = {"sample": names, "path": [f"{name}.h5ad" for name in names], "condition": np.repeat(["a", "b"], 4)}
    pd.DataFrame(sheet).to_csv(folder / "samples.csv", index=False)
