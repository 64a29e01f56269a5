"""The weights of a cell's signs: for each type, and for a second type in it."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import anndata
import numpy as np
import pandas as pd
from cells import calibration_error, make_pairs
from scipy.special import softmax
from truth_sets import on_each_core, read_truth, study_of

from fitting.common import Array, Constants, Printer, fit_chance, fit_choice, weigh_studies

FEWEST_CELLS, MOST_CELLS = 50, 8000  # of a set
# Sets whose reference is of imaged cells, and which another set has a sequenced reference for.
SEQUENCED = {"seqfish_ob": "seqfish_ob_10x"}


@dataclass
class Cells:
    name: str
    signs: Array  # cells × types × signs
    types: Array
    largest_right: float  # the share of right labels, going by the largest fraction

    def judge(self, weights: Array) -> tuple[float, float]:
        """The share of right labels, and the calibration error."""
        chances = softmax(self.signs @ weights, axis=1)
        right = pd.Series(chances.argmax(axis=1) == self.types)
        return right.mean(), calibration_error(pd.Series(chances.max(axis=1)), right)


def save_cells(cells: anndata.AnnData, truth: pd.DataFrame, reference: Path, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    shutil.copyfile(reference, folder / "reference.h5ad")
    cells.write_h5ad(folder / "spots.h5ad")
    truth.rename_axis("spot").to_csv(folder / "truth.csv")
    return folder


def find_more_cells(binned: list[Path], work: Path) -> Iterator[Path]:
    """The segmented sets all have references of their own platform, so these stand in for the other kind."""
    anndata.settings.allow_write_nullable_strings = True
    for folder in binned:
        spots = anndata.read_h5ad(folder / "spots.h5ad")
        truth = read_truth(folder, spots.obs_names)
        lone = (truth.max(axis=1) == 1) & (spots.obs.get("n_cells", 1) == 1)
        if lone.sum() >= FEWEST_CELLS:
            yield save_cells(spots[lone].copy(), truth[lone], folder / "reference.h5ad", work / f"{folder.name}_lone")
        if other := SEQUENCED.get(folder.name):
            cells = anndata.read_h5ad(folder / "reference.h5ad")
            cells.obsm["spatial"] = np.random.default_rng(0).random((cells.n_obs, 2))
            truth = pd.get_dummies(cells.obs["cell_type"], dtype=float)
            yield save_cells(cells, truth, folder.with_name(other) / "reference.h5ad", work / f"{other}_imaged")


def read_cells(printer: Printer, folder: Path) -> Cells:
    found = printer("labels", folder / "reference.h5ad", folder / "spots.h5ad")
    spots = anndata.read_h5ad(folder / "spots.h5ad", backed="r").obs_names
    truth = read_truth(folder, spots).reindex(columns=found["names"], fill_value=0).to_numpy()
    fractions = found["fractions"].reshape(truth.shape)
    known = (truth.max(axis=1) == 1) & np.isfinite(fractions[:, 0])
    kept = np.random.default_rng(0).permutation(np.flatnonzero(known))[:MOST_CELLS]
    types = truth[kept].argmax(axis=1)
    largest = np.mean(fractions[kept].argmax(axis=1) == types)
    return Cells(folder.name, found["type_signs"].reshape(*truth.shape, -1)[kept], types, largest)


def fit(sets: list[Cells]) -> Array:
    width = max(one.signs.shape[1] for one in sets)
    signs = np.concatenate([np.pad(one.signs, ((0, 0), (0, width - one.signs.shape[1]), (0, 0))) for one in sets])
    sizes = np.array([len(one.types) for one in sets])
    offered = np.arange(width) < np.repeat([one.signs.shape[1] for one in sets], sizes)[:, None]
    right = np.arange(width) == np.concatenate([one.types for one in sets])[:, None]
    weights = np.repeat(weigh_studies([study_of(one.name) for one in sets]) / (sizes + 200), sizes)
    return fit_choice(signs, right, weights, 0.001, offered)


def report(title: str, judged: list[tuple[Cells, Array]]) -> None:
    scores = [one.judge(weights) for one, weights in judged]
    for (one, _), (right, error) in zip(judged, scores, strict=True):
        print(f"  {one.name:28}right {right:.3f}, by the largest {one.largest_right:.3f}, calibration {error:.3f}")
    print(f"labels, {title}: right {fmean(right for right, _ in scores):.3f}")


def fit_doublets(printer: Printer, folders: list[Path], work: Path) -> Array:
    """Pairs and single cells count alike, less a margin: single cells are by far the commoner in real tissue."""

    def read(folder: Path) -> tuple[Array, Array]:
        pairs = make_pairs(folder, work / f"{folder.name}-1")
        paired = anndata.read_h5ad(pairs / "spots.h5ad", backed="r").obs["paired"].to_numpy()
        signs = printer("labels", pairs / "reference.h5ad", pairs / "spots.h5ad")["doublet_signs"]
        return signs.reshape(len(paired), -1), paired

    signs, paired = zip(*on_each_core(read, folders), strict=True)
    weights = [np.where(some, 0.7 / some.sum(), 1 / (~some).sum()) for some in paired]
    return fit_chance(np.concatenate(signs), np.concatenate(paired), np.concatenate(weights), 0.001)


def refit(printer: Printer, segmented: list[Path], binned: list[Path], unseen: list[Path], work: Path) -> Constants:
    folders = [*segmented, *find_more_cells(binned, work)]
    sets, others = (on_each_core(lambda folder: read_cells(printer, folder), some) for some in (folders, unseen))
    held_out = [(one, fit([other for other in sets if study_of(other.name) != study_of(one.name)])) for one in sets]
    report("each study left out", held_out)
    weights = fit(sets)
    if others:
        report("the unseen sets", [(one, weights) for one in others])
    return {"label": weights, "doublet": fit_doublets(printer, segmented, work)}
