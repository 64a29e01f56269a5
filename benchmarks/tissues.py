#!/usr/bin/env python3
"""Runs the real tissues, which have no truth, and checks what is known of them. Also applies the released models.

DATA holds a folder for each tissue under tissue/, and for each release under released/.
"""

import tempfile
from pathlib import Path

import anndata
import harness
import pandas as pd


def check_tumour(folder: Path, fractions: pd.DataFrame, targets: harness.Targets) -> None:
    regions = anndata.read_h5ad(folder / "spots.h5ad").obs["region"]
    for clone in ("Cancer clone A", "Cancer clone B"):
        means = fractions[clone].groupby(regions, observed=True).mean()
        listed = ", ".join(f"{region} {mean:.3f}" for region, mean in means.items())
        targets.check(f"{clone} peaks in the cancer region: {listed}", means.idxmax() == "Cancer")
    targets.at_most("red cells, whose haemoglobin the tissue lacks", fractions["RBCs"].mean(), 0.01)


def check_hippocampus(folder: Path, fractions: pd.DataFrame, targets: harness.Targets) -> None:
    rctd = pd.read_csv(folder / "rctd.csv", index_col=0)
    means = fractions.loc[rctd.index[rctd.idxmax(axis=1) == "CA1"]].mean()
    targets.at_least("CA1 over CA3, where RCTD finds CA1", means["CA1"] / means["CA3"], 3)


def check_patients(program: Path, folder: Path, targets: harness.Targets) -> None:
    """Each tumour has genes of its own, which must not make it a type beside the reference's cancer cells."""
    with tempfile.TemporaryDirectory() as out:
        harness.deconvolve(program, folder, Path(out))
        targets.at_most("unknown types in four patients' tumours", len(harness.record(Path(out))["unknown_types"]), 0)


def check_released_models(program: Path, data: Path, targets: harness.Targets) -> None:
    for folder in sorted(data.glob("released/*/")):
        with tempfile.TemporaryDirectory() as out:
            inputs: harness.Command = ["--model", folder / "model.h5ad", "--spatial", data / "truth/osmfish/spots.h5ad"]
            harness.run([program, "deconvolve", *inputs, "--out", out])
            now, then = (pd.read_csv(Path(path, "proportions.csv"), index_col=[0, 1]) for path in (out, folder))
        targets.at_most(
            f"the model of {folder.name}, largest change", (now - then).abs().max(axis=None, skipna=False), 0.01
        )


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    args = parser.parse_args()
    targets = harness.Targets()
    found = {}
    for name in ("mob_st", "pdac", "slideseq_cerebellum", "visium_hippocampus"):
        folder = args.data / "tissue" / name
        with tempfile.TemporaryDirectory() as out:
            cost = harness.deconvolve(args.program, folder, Path(out))
            fractions = found[name] = anndata.read_h5ad(Path(out) / "result.h5ad").to_df()
        spots = anndata.read_h5ad(folder / "spots.h5ad").obs
        whole = fractions.index.equals(spots.index) and ((fractions.sum(axis=1) - 1).abs() < 1e-4).all()
        targets.check(f"{name}: all {len(spots)} spots have fractions, in {cost.seconds:.1f} s", bool(whole))
    check_tumour(args.data / "tissue/pdac", found["pdac"], targets)
    check_hippocampus(args.data / "tissue/visium_hippocampus", found["visium_hippocampus"], targets)
    check_patients(args.program, args.data / "her2", targets)
    check_released_models(args.program, args.data, targets)
    targets.finish()


if __name__ == "__main__":
    main()
