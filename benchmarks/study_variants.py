"""Studies with batches and regions, made by thinning the counts of one from make_study.py."""

from collections.abc import Callable
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

SIDE = 30
Chances = NDArray[np.float64]


def thin(source: Path, folder: Path, kept: Callable[[str, anndata.AnnData], Chances]) -> pd.DataFrame:
    """Keeps each count with a chance that `kept` gives for a sample's spots by genes, and returns the sheet."""
    folder.mkdir(exist_ok=True)
    (folder / "reference.h5ad").unlink(missing_ok=True)
    (folder / "reference.h5ad").symlink_to((source / "reference.h5ad").resolve())
    sheet, random = pd.read_csv(source / "samples.csv"), np.random.default_rng(0)
    for name, path in zip(sheet["sample"], sheet["path"], strict=True):
        spots = anndata.read_h5ad(source / path)
        counts = spots.X.tocoo()
        chances = np.broadcast_to(kept(name, spots), spots.shape)[counts.row, counts.col]
        counts.data = random.binomial(counts.data.astype(int), chances).astype("f4")
        spots.X = scipy.sparse.csr_matrix(counts)
        spots.write_h5ad(folder / path)
    return sheet


def with_batches(source: Path, folder: Path) -> None:
    """The batches differ in every gene, with a log SD of 0.7, and go with the condition in three samples of four."""
    batches = dict(zip(pd.read_csv(source / "samples.csv")["sample"], "aaabbbba", strict=True))

    def kept(name: str, spots: anndata.AnnData) -> Chances:
        logs = np.random.default_rng(1).normal(0, 0.7, spots.n_vars)
        return np.asarray(np.exp(logs if batches[name] == "a" else -logs).clip(max=1))

    sheet = thin(source, folder, kept)
    sheet.assign(batch=batches.values()).to_csv(folder / "samples.csv", index=False)


def smooth(values: Chances, reach: float) -> Chances:
    fields = gaussian_filter(values.reshape(SIDE, SIDE, -1), (reach, reach, 0), mode="wrap").reshape(SIDE**2, -1)
    return np.asarray(fields / fields.std())


def with_regions(null: Path, effects: pd.DataFrame, folder: Path) -> None:
    """Every gene gets a smooth field of its own in each slice, with a log SD of 0.2. No gene differs by `distance`,
    or in the `niche` where one type abounds. The `effects` are those of `side`, right against left."""
    truth, random = pd.read_csv(null / "truth.csv", index_col=0), np.random.default_rng(2)
    profiles = pd.read_csv(null / "profiles.csv", index_col=0)[[f"E({name},control)" for name in truth]].to_numpy()

    def kept(name: str, spots: anndata.AnnData) -> Chances:
        cells, places = truth.loc[name + ":" + spots.obs_names].to_numpy(), spots.obsm["spatial"]
        richness = smooth(cells[:, truth.mean().argmax()], 1.5)[:, 0]
        right = np.arange(SIDE**2) % SIDE >= SIDE // 2
        spots.obs["niche"] = np.where(richness > np.median(richness), "rich", "poor")
        spots.obs["distance"] = np.hypot(*(places - places[random.integers(SIDE**2)]).T)
        spots.obs["side"] = np.where(right, "treated", "control")
        chances = np.minimum(1, 0.6 * np.exp(0.2 * smooth(random.normal(size=spots.shape), 3)))
        for gene, kind, fold in effects.itertuples(index=False):
            g, k = spots.var_names.get_loc(gene), truth.columns.get_loc(kind)
            share = cells[:, k] * profiles[g, k] / (cells @ profiles[g] + 1e-9)
            chances[:, g] *= 1 - share * (1 - 2 ** -abs(fold)) * (right == (fold < 0))
        return chances

    thin(null, folder, kept).to_csv(folder / "samples.csv", index=False)
