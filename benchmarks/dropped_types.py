"""Tissues with their whole references, and with references from which a common type is dropped."""

from dataclasses import dataclass
from pathlib import Path

import anndata
import harness
import numpy as np
import pandas as pd
from truth_sets import read_truth, study_of

LARGE_SHARE = 0.2
CANCER_REGIONS = ["invasive cancer", "cancer in situ", "Cancer"]
# The real tumours have a pathologist's regions in place of a truth.
CANCER_TYPES = {"her2": ["Cancer Epithelial", "Normal Epithelial"], "pdac": ["Cancer clone A", "Cancer clone B"]}


@dataclass
class Case:
    folder: Path
    reference: Path
    spots: Path
    dropped: str = ""
    where: pd.Series | None = None  # the dropped type's fraction in each spot

    @property
    def study(self) -> str:
        return study_of(self.folder.name)

    @property
    def has_truth(self) -> bool:
        return (self.folder / "truth.csv").exists()

    @property
    def is_large(self) -> bool:
        return self.where is not None and bool(self.where.mean() >= LARGE_SHARE)

    def deconvolve(self, program: Path, out: Path, *options: str | int) -> pd.DataFrame:
        inputs: harness.Command = ["--reference", self.reference, "--spatial", self.spots]
        harness.run([program, "deconvolve", *inputs, "--out", out, "--overwrite", *options], threads=1)
        return anndata.read_h5ad(out / "result.h5ad").to_df()


def save_without(folder: Path, types: list[str], work: Path) -> Path:
    path = work / f"{folder.name}-{types[0].encode().hex()[:80]}.h5ad"
    if not path.exists():
        cells = anndata.read_h5ad(folder / "reference.h5ad")
        cells[~cells.obs["cell_type"].astype(str).isin(types)].copy().write_h5ad(path)
    return path


def cases_with_truth(folder: Path, work: Path, least_share: float) -> list[Case]:
    spots = folder / "spots.h5ad"
    truth = read_truth(folder, anndata.read_h5ad(spots, backed="r").obs_names)
    common = truth.columns[truth.mean() >= least_share] if len(truth.columns) > 2 else []
    drops = [Case(folder, save_without(folder, [name], work), spots, name, truth[name]) for name in common]
    return [Case(folder, folder / "reference.h5ad", spots), *drops]


def cases_of_tumour(folder: Path, work: Path) -> list[Case]:
    """Each section goes alone."""
    types, spots = CANCER_TYPES[folder.name], anndata.read_h5ad(folder / "spots.h5ad")
    cases = []
    for name, rows in spots.obs.groupby(np.broadcast_to(spots.obs.get("slice", ""), spots.n_obs)).indices.items():
        path = work / f"{folder.name}-section-{name}.h5ad"
        spots[rows].copy().write_h5ad(path)
        cancer = spots.obs["region"].iloc[rows].isin(CANCER_REGIONS).astype(float)
        cases.append(Case(folder, folder / "reference.h5ad", path))
        cases.append(Case(folder, save_without(folder, types, work), path, types[0], cancer))
    return cases


def list_cases(folders: list[Path], work: Path, least_share: float = LARGE_SHARE) -> list[Case]:
    """Each folder holds reference.h5ad and spots.h5ad. The files of the cases are kept in `work`."""
    work.mkdir(parents=True, exist_ok=True)
    cases = []
    for folder in folders:
        if (folder / "truth.csv").exists():
            cases += cases_with_truth(folder, work, least_share)
        elif folder.name in CANCER_TYPES:
            cases += cases_of_tumour(folder, work)
        else:
            cases.append(Case(folder, folder / "reference.h5ad", folder / "spots.h5ad"))
    return cases


def real_slides(data: Path) -> list[Path]:
    return [data / "her2", *sorted(path.parent for path in data.glob("tissue/*/reference.h5ad"))]
