"""Reading the signs that spotwise weighs, and fitting weights to them."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax

Array = NDArray[Any]
Constants = dict[str, Array | float]


@dataclass
class Printer:
    """Runs print_signs, which is built with the benchmarks."""

    program: Path

    def __call__(self, kind: str, reference: Path, spots: Path) -> dict[str, Any]:
        """Its facts, and each of its tables as a flat array."""
        with tempfile.TemporaryDirectory() as out:
            harness.run([self.program, kind, reference, spots, out], threads=1)
            tables = {path.stem: np.fromfile(path, np.float32) for path in Path(out).glob("*.f32")}
            return {**json.loads(Path(out, "facts.json").read_text()), **tables}


def weigh_studies(studies: Sequence[str]) -> Array:
    """A weight for each item, so that a study counts by the root of its number of items."""
    counts = Counter(studies)
    return np.array([counts[study] ** -0.5 for study in studies])


def descend(loss: Callable[[Array], tuple[float, Array]], start: Array, least: Array | None = None) -> Array:
    """`loss` also returns its gradient."""
    bounds = None if least is None else [(bound, None) for bound in least]
    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x)


def fit_choice(signs: Array, right: Array, weights: Array, penalty: float, offered: Array | None = None) -> Array:
    """Weights under which a softmax picks a right option. `signs` is choices × options × signs, and `right` and
    `offered` are choices × options. The penalty is on the weights of the standardised signs."""
    offered = np.ones(right.shape, bool) if offered is None else offered
    spread = signs[offered].std(axis=0)
    scaled, barred = signs / np.where(spread > 0, spread, 1), np.where(offered, 0, -np.inf)

    def loss(guess: Array) -> tuple[float, Array]:
        chances = softmax(scaled @ guess + barred, axis=1)
        hit = (chances * right).sum(axis=1, keepdims=True) + 1e-12
        pull = np.einsum("i,ik,iks->s", weights, chances * right / hit - chances, scaled)
        return penalty * guess @ guess - weights @ np.log(hit[:, 0]), 2 * penalty * guess - pull

    return np.asarray(descend(loss, np.zeros(signs.shape[2])) / np.where(spread > 0, spread, 1))


def fit_chance(signs: Array, happened: Array, weights: Array, penalty: float) -> Array:
    """A logistic regression. The first sign is always 1."""
    centre = np.r_[0, signs[:, 1:].mean(axis=0)]
    options = np.stack([signs - centre, centre - signs], axis=1) / 2
    fitted = fit_choice(options, np.stack([happened, ~happened], axis=1), weights, penalty)
    fitted[0] -= fitted @ centre
    return fitted
