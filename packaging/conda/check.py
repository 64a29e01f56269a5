"""Runs one job through an installed command and its Python package, and compares both with the truth."""

import subprocess

import anndata
import pandas as pd
import spotwise

for words in ("simulate --out . --spots 500", "deconvolve --reference reference.h5ad --spatial spots.h5ad --out out"):
    subprocess.run(["spotwise", *words.split()], check=True)
tissue = anndata.read_h5ad("spots.h5ad")
spotwise.deconvolve(tissue, anndata.read_h5ad("reference.h5ad"))
found = tissue.obsm["spotwise"]
assert (found == anndata.read_h5ad("out/result.h5ad").X).all(axis=None)
assert (found - pd.read_csv("truth.csv", index_col=0)[found.columns]).abs().mean(axis=None) < 0.05
spotwise.pl.pies(tissue).savefig("pies.png")
