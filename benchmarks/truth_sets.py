"""The sets with known truth, and spotwise's scores on them against RCTD's recorded ones."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count
from pathlib import Path
from statistics import geometric_mean
from typing import TypeVar

import harness
import pandas as pd

T = TypeVar("T")
Item = TypeVar("Item")


def study_of(name: str) -> str:
    """Sets that share cells share their first word, but for one study of breast cancer. So do a few others, which
    only makes a fold larger."""
    return "breast" if "breast" in name or name == "her2" else name.split("_")[0]


def read_truth(folder: Path, spots: pd.Index) -> pd.DataFrame:
    truth = pd.read_csv(folder / "truth.csv", dtype={"spot": str}, index_col=0)
    return truth.drop(columns="slice", errors="ignore").rename(index=str).reindex(spots)


def on_each_core(work: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(work, items))


@dataclass
class TruthSet:
    folder: Path
    peers: dict[str, tuple[float, float]]  # each method's RMSE and JSD

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def study(self) -> str:
        return study_of(self.name)

    def score(self, program: Path, out: Path) -> tuple[float, float]:
        return harness.score(program, out / "proportions.csv", self.folder / "truth.csv")

    def over_rctd(self, program: Path, out: Path) -> tuple[float, float]:
        (rmse, jsd), (rctd_rmse, rctd_jsd) = self.score(program, out), self.peers["rctd"]
        return rmse / rctd_rmse, jsd / rctd_jsd


def read_sets(folder: Path, baselines: Path) -> list[TruthSet]:
    peers: dict[str, dict[str, tuple[float, float]]] = {}
    for row in harness.read_rows(baselines):
        peers.setdefault(row["set"], {})[row["method"]] = (float(row["rmse"]), float(row["jsd"]))
    return [TruthSet(folder / name, scores) for name, scores in peers.items()]


def collections(data: Path, extra: Path | None = None) -> dict[str, list[TruthSet]]:
    """`extra` is laid out like DATA/more_truth."""
    found = {"truth": read_sets(data / "truth", data / "baselines.csv")}
    for folder in filter(None, (data / "more_truth", data / "hard_truth", extra)):
        found[folder.name] = read_sets(folder, folder / "baselines.csv")
    return found


def run_each(
    program: Path, sets: Sequence[TruthSet], options: Sequence[str | int], measure: Callable[[TruthSet, Path], T]
) -> dict[str, T]:
    """Deconvolves a set on each core, and measures each one's folder of results."""

    def run(one: TruthSet) -> tuple[str, T]:
        with tempfile.TemporaryDirectory() as out:
            harness.deconvolve(program, one.folder, Path(out), *options, threads=1)
            return one.name, measure(one, Path(out))

    return dict(on_each_core(run, sets))


def mean_over_studies(sets: Iterable[TruthSet], value: Callable[[TruthSet], float]) -> float:
    """A geometric mean in which each study counts once."""
    by_study: dict[str, list[float]] = {}
    for one in sets:
        by_study.setdefault(one.study, []).append(value(one))
    return geometric_mean(map(geometric_mean, by_study.values()))
