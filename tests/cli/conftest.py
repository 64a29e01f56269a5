"""The command-line tests run the real program on real files, under the real launcher."""

import json
import os
import subprocess
import time
from pathlib import Path

import anndata
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("SPOTWISE_BUILD", ROOT / "build"))
# Enough to learn these small tissues in a fraction of a second.
QUICK = ["--pseudo-spots", 600, "--embedding-width", 32, "--hidden-width", 16]


def command(*arguments, ranks=1, program=BUILD / "spotwise"):
    launcher = [os.environ.get("MPIEXEC", "mpirun"), "-n", ranks] if ranks > 1 else []
    return [str(word) for word in [*launcher, program, *arguments]]


def spotwise(*arguments, ranks=1, threads=None, status=0, program=BUILD / "spotwise", **options):
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"} if threads else None
    done = subprocess.run(
        command(*arguments, ranks=ranks, program=program),
        capture_output=True,
        text=True,
        env=environment,
        timeout=300,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def refusal(done):
    """The one message of a failed run."""
    messages = [line for line in done.stderr.splitlines() if line.startswith("spotwise: ")]
    assert len(messages) == 1, done.stderr
    return messages[0]


def snapshot(folder):
    return {path.name: path.is_dir() or path.read_bytes() for path in folder.iterdir()}


def wait_for(process, path):
    """Returns once the running `process` has made `path`."""
    deadline = time.monotonic() + 200
    while not path.exists():
        assert time.monotonic() < deadline, f"the run stands still without {path}"
        assert process.poll() is None, f"the run ended without {path}"
        time.sleep(0.001)


class Result:
    def __init__(self, folder, done):
        self.folder, self.stderr = folder, done.stderr
        self.csv = (folder / "proportions.csv").read_bytes()
        self.record = json.loads((folder / "run.json").read_text())
        self.table = pd.read_csv(folder / "proportions.csv", dtype={"spot": str, "slice": str}, index_col="spot")
        self.fractions = self.table.iloc[:, 1:].to_numpy()

    def h5ad(self):
        return anndata.read_h5ad(self.folder / "result.h5ad")


class Study:
    """A simulated set, and runs on it or on changed copies of its files."""

    def __init__(self, factory, *options):
        self.factory, self.folder = factory, factory.mktemp("study")
        spotwise("simulate", "--out", self.folder, *options)
        self.truth = pd.read_csv(self.folder / "truth.csv", index_col="spot").iloc[:, 1:]

    def load(self, name):
        return anndata.read_h5ad(self.folder / f"{name}.h5ad")

    def save(self, data, **options):
        path = self.factory.mktemp("input") / "data.h5ad"
        data.write_h5ad(path, **options)
        return path

    def arguments(self, out, *options, reference=None, spots=None):
        def path(given, name):
            return self.save(given) if isinstance(given, anndata.AnnData) else given or self.folder / f"{name}.h5ad"

        inputs = ["--reference", path(reference, "reference"), "--spatial"]
        inputs += spots if isinstance(spots, list) else [path(spots, "spots")]
        quick = [word for pair in zip(QUICK[::2], QUICK[1::2], strict=True) if pair[0] not in options for word in pair]
        return ["deconvolve", *inputs, "--out", out, *quick, *options]

    def run(self, *options, reference=None, spots=None, out=None, **how):
        out = out or self.factory.mktemp("out")
        return Result(out, spotwise(*self.arguments(out, *options, reference=reference, spots=spots), **how))

    def rmse(self, fractions):
        return ((fractions - self.truth.to_numpy()) ** 2).mean() ** 0.5


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return Study(tmp_path_factory, "--spots", 600, "--types", 4, "--genes", 300, "--reference-cells", 400)


@pytest.fixture(scope="session")
def clean(study):
    return study.run()
