#!/usr/bin/env python3
"""Writes SET/rctd.csv from rctd-py's doublet mode, with its depth filters opened.

usage: rctd_doublets.py TOOLS SET
"""

import runpy
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import rctd


def main(tools: Path, folder: Path) -> None:
    tables = Path.home() / ".cache/rctd/q_matrices.npz"
    if not tables.exists():
        runpy.run_path(str(tools / "run_peer.py"))["write_rctd_tables"](tables)
    cells, spots = (anndata.read_h5ad(folder / f"{part}.h5ad") for part in ("reference", "spots"))
    cells.var_names_make_unique()
    spots.var_names_make_unique()
    depth = int(np.median(np.asarray(spots.X.sum(axis=1))))
    config = rctd.RCTDConfig(compile=False, UMI_min=1, counts_MIN=1, UMI_min_sigma=min(300, depth - 1))
    found = rctd.run_rctd(spots, rctd.Reference(cells, cell_min=1, min_UMI=1), "doublet", config, batch_size=500)
    columns = {
        "class": np.array(rctd.SPOT_CLASS_NAMES)[found.spot_class],
        "first_type": np.array(found.cell_type_names)[found.first_type],
    }
    pd.DataFrame(columns, spots.obs_names[found.pixel_mask]).to_csv(folder / "rctd.csv", index_label="spot")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
