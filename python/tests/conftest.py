"""These run against the installed wheel, and compare it with the command that came in it."""

import os
import subprocess
import sys
from pathlib import Path

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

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


def made_up(types, side=10):
    """A square of spots with random results."""
    names = np.arange(side**2).astype(str)
    places = np.column_stack(np.divmod(np.arange(side**2), side)).astype(float)
    tissue = anndata.AnnData(obs=pd.DataFrame({"spotwise_slice": "one"}, names), obsm={"spatial": places})
    shares = np.random.default_rng(side).dirichlet(np.linspace(0.3, 1, len(types)), side**2)
    tissue.obsm["spotwise"] = pd.DataFrame(shares, names, types)
    return tissue


def key_of(figure):
    key = figure.axes[0].get_legend()
    entries = zip(key.get_texts(), key.get_patches(), strict=True)
    return {text.get_text(): to_hex(patch.get_facecolor()) for text, patch in entries}


def assert_nothing_is_cut_off(figure):
    """Nor does a title or a key cover another."""
    figure.canvas.draw()
    parts = [part for panel in figure.axes for part in (panel.get_title() and panel.title, panel.get_legend()) if part]
    boxes = [part.get_window_extent() for part in parts]
    assert boxes and all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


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
