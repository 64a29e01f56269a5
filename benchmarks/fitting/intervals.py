"""How far the intervals reach below and above."""

from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import anndata
import numpy as np
from accuracy import interval_score, plain_interval_score
from truth_sets import on_each_core, read_truth, study_of

from fitting.common import Array, Constants, Printer, descend, weigh_studies

# The score of a 90% interval charges 20 for each unit of a miss. The worst study needs more than the mean one does.
MISS_COST = 26
# By IntervalSign. No set has a ruined spot, so the data alone would hardly widen the intervals for a misfit.
LEAST_WEIGHTS = np.array([-np.inf, 0, -np.inf, 0, 0, -np.inf, 0, 0.25])
MOST_FRACTIONS = 8000  # of a set


@dataclass
class Estimates:
    name: str
    signs: Array
    starts: Array  # the lower and the upper one of each
    truth: Array
    plain_score: float

    def judge(self, below: Array, above: Array) -> tuple[float, float]:
        """The score over the plain intervals', and the coverage."""
        lower = np.maximum(self.starts[:, 0] - np.exp(self.signs @ below), 0)
        upper = np.minimum(self.starts[:, 1] + np.exp(self.signs @ above), 1)
        covered = np.mean((lower <= self.truth) & (self.truth <= upper))
        return interval_score(lower, upper, self.truth) / self.plain_score, float(covered)


def estimate(printer: Printer, folder: Path) -> Estimates:
    found = printer("intervals", folder / "reference.h5ad", folder / "spots.h5ad")
    spots = anndata.read_h5ad(folder / "spots.h5ad", backed="r").obs_names
    truth = read_truth(folder, spots).reindex(columns=found["names"], fill_value=0).to_numpy().ravel()
    kept = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(found["fractions"])))[:MOST_FRACTIONS]
    rows = found["signs"].reshape(len(truth), -1)[kept].astype(float)
    plain = plain_interval_score(found["fractions"][kept], truth[kept])
    return Estimates(folder.name, rows[:, :-2], rows[:, -2:], truth[kept], plain)


def fit_side(signs: Array, needed: Array, room: Array, weights: Array) -> Array:
    centre = np.r_[0, signs[:, 1:].mean(axis=0)]
    centred = signs - centre

    def loss(guess: Array) -> tuple[float, Array]:
        free = np.exp(np.minimum(centred @ guess, 3))
        reach = np.minimum(free, room)
        slopes = weights * free * (free < room) * (1 - MISS_COST * (needed > reach))
        return weights @ (reach + MISS_COST * np.maximum(needed - reach, 0)), slopes @ centred

    start = np.array([0, 0.6, 0, 0.5, 0.15, 0, 0, 0.3])
    start[0] = start @ centre
    fitted = descend(loss, start, LEAST_WEIGHTS)
    fitted[0] -= fitted @ centre
    return fitted


def fit(sets: list[Estimates]) -> tuple[Array, Array]:
    of_sets = weigh_studies([study_of(one.name) for one in sets]) / [one.plain_score * len(one.truth) for one in sets]
    weights = np.repeat(of_sets, [len(one.truth) for one in sets])
    signs, starts, truth = (
        np.concatenate([getattr(one, part) for one in sets]) for part in ("signs", "starts", "truth")
    )
    least, most = starts.T
    return fit_side(signs, least - truth, least, weights), fit_side(signs, truth - most, 1 - most, weights)


def report(title: str, judged: dict[str, tuple[float, float]]) -> None:
    worst = min(judged, key=lambda name: judged[name][1])
    score = geometric_mean(score for score, _ in judged.values())
    print(f"intervals, {title}: score {score:.3f}, least coverage {judged[worst][1]:.3f} ({worst})")


def refit(printer: Printer, folders: list[Path], unseen: list[Path]) -> Constants:
    sets, others = (on_each_core(lambda folder: estimate(printer, folder), some) for some in (folders, unseen))
    studies = {study_of(one.name) for one in sets}
    without = {study: fit([one for one in sets if study_of(one.name) != study]) for study in studies}
    report("each study left out", {one.name: one.judge(*without[study_of(one.name)]) for one in sets})
    below, above = fit(sets)
    if others:
        report("the unseen sets", {one.name: one.judge(below, above) for one in others})
    return {"interval_below": below, "interval_above": above}
