"""The manual's Python runs as written."""

import shutil

import manual
from conftest import PROGRAM, ROOT


def test_the_python_page_runs_and_shows_what_it_prints(tmp_path):
    manual.follow(ROOT / "docs/python.md", tmp_path, PROGRAM.parent)


def test_the_readmes_lines_run(files, tmp_path):
    shutil.copy(files / "reference.h5ad", tmp_path / "cells.h5ad")
    shutil.copy(files / "spots.h5ad", tmp_path)
    manual.follow(ROOT / "README.md", tmp_path, PROGRAM.parent, ["python"])
