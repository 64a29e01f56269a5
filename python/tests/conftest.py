"""These run against the installed wheel, and compare it with the command that came in it."""

import os
import subprocess
import sys
from pathlib import Path

import anndata
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = Path(sys.executable).with_name("spotwise")
QUICK = {"pseudo_spots": 600, "embedding_width": 32, "hidden_width": 16}
SIZES = ["--types", 4, "--genes", 300, "--reference-cells", 400]


def command(*words, program=PROGRAM, status=0, **options):
    words += tuple(word for name, value in options.items() for word in ("--" + name.replace("_", "-"), value))
    done = subprocess.run([str(word) for word in (program, *words)], capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    return done


def python(code, folder):
    environment = {**os.environ, "MPLBACKEND": "agg"}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done


def read_fractions(folder):
    return pd.read_csv(folder / "proportions.csv", index_col="spot").iloc[:, 1:]


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    command("simulate", *SIZES, out=folder, spots=600)
    command(
        "deconvolve", reference=folder / "reference.h5ad", spatial=folder / "spots.h5ad", out=folder / "out", **QUICK
    )
    return folder


@pytest.fixture
def tissue(files):
    return anndata.read_h5ad(files / "spots.h5ad")


@pytest.fixture
def reference(files):
    return anndata.read_h5ad(files / "reference.h5ad")


@pytest.fixture(scope="session")
def expected(files):
    return read_fractions(files / "out")
