"""The R package against the command. scripts/test-r runs this, once it has installed the package."""

import subprocess

import manual
import numpy as np
import pandas as pd
import scipy.io
from conftest import BUILD, QUICK, ROOT


def test_r_gives_the_commands_fractions(study, clean, tmp_path):
    for name in ("reference", "spots"):
        data = study.load(name)
        scipy.io.mmwrite(tmp_path / f"{name}.mtx", data.X.T)
        data.obs.assign(**dict(zip("xy", data.obsm.get("spatial", np.zeros((0, 0))).T, strict=False))).to_csv(
            tmp_path / f"{name}.csv"
        )
        (tmp_path / f"{name}.genes").write_text("\n".join(data.var_names) + "\n")
    settings = ", ".join(f"`{name[2:]}` = {value}" for name, value in zip(QUICK[::2], QUICK[1::2], strict=True))
    code = f"""
    load <- function(name) {{
      spots <- read.csv(paste0(name, ".csv"), row.names = 1)
      counts <- Matrix::readMM(paste0(name, ".mtx"))
      dimnames(counts) <- list(readLines(paste0(name, ".genes")), rownames(spots))
      SingleCellExperiment::SingleCellExperiment(list(counts = counts), colData = spots)
    }}
    tissue <- load("spots")
    tissue <- spotwise::deconvolve(tissue, load("reference"), positions = cbind(tissue$x, tissue$y), {settings})
    write.csv(spotwise::fractions(tissue), "fractions.csv")
    """
    subprocess.run(["Rscript", "-"], input=code, text=True, cwd=tmp_path, check=True, timeout=300)
    found = pd.read_csv(tmp_path / "fractions.csv", index_col=0)
    pd.testing.assert_frame_equal(found, clean.table.iloc[:, 1:], check_names=False, rtol=0, atol=1e-6)


def test_the_manuals_page_runs_and_shows_what_it_prints(tmp_path):
    manual.follow(ROOT / "docs/r.md", tmp_path, BUILD)
