#!/usr/bin/env python3
"""Runs the real tissues, which have no truth, and checks that pdac's cancer clones peak in its cancer region.

DATA holds a folder for each tissue under tissue/. Needs anndata.
"""

import tempfile
from pathlib import Path

import anndata
import harness


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    args = parser.parse_args()
    targets = harness.Targets()
    for name in ("mob_st", "pdac", "slideseq_cerebellum"):
        folder = args.data / "tissue" / name
        with tempfile.TemporaryDirectory() as out:
            cost = harness.deconvolve(args.program, folder, Path(out))
            fractions = anndata.read_h5ad(Path(out) / "result.h5ad").to_df()
        spots = anndata.read_h5ad(folder / "spots.h5ad").obs
        whole = fractions.index.equals(spots.index) and ((fractions.sum(axis=1) - 1).abs() < 1e-4).all()
        targets.check(f"{name}: all {len(spots)} spots have fractions, in {cost.seconds:.1f} s", bool(whole))
        if name == "pdac":
            for clone in ("Cancer clone A", "Cancer clone B"):
                means = fractions[clone].groupby(spots["region"], observed=True).mean()
                listed = ", ".join(f"{region} {mean:.3f}" for region, mean in means.items())
                targets.check(f"{clone} peaks in the cancer region: {listed}", means.idxmax() == "Cancer")
    targets.finish()


if __name__ == "__main__":
    main()
