#!/usr/bin/env python3
"""Checks that ranks, threads and the graph operator do not change the result on one set.

SET holds reference.h5ad and spots.h5ad. One slice in shuffled order is the hardest case.
"""

import tempfile
from pathlib import Path
from statistics import fmean

import harness


def fractions(table: bytes) -> list[float]:
    header, *rows = table.splitlines()
    types = header.count(b",") - 1
    return [float(field or 0) for row in rows for field in row.split(b",")[-types:]]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="SET")
    args = parser.parse_args()

    def result(ranks: int, threads: int, *options: str) -> bytes:
        with tempfile.TemporaryDirectory() as out:
            harness.deconvolve(args.program, args.data, Path(out), *options, ranks=ranks, threads=threads)
            return (Path(out) / "proportions.csv").read_bytes()

    targets = harness.Targets()
    for preset in ("default", "paper"):
        serial = result(1, 1, "--preset", preset)
        for ranks, threads in [(1, 2), (1, 3), (2, 1), (3, 1)]:
            same = result(ranks, threads, "--preset", preset) == serial
            targets.check(f"{preset}: the same bytes on {ranks} rank(s) of {threads} thread(s)", same)
        for ranks in (1, 2, 3):
            petsc = result(ranks, 1, "--preset", preset, "--operator", "petsc")
            difference = fmean(abs(a - b) for a, b in zip(fractions(petsc), fractions(serial), strict=True))
            targets.at_most(f"{preset}: mean difference with PETSc's operator on {ranks} rank(s)", difference, 0.01)
    targets.finish()


if __name__ == "__main__":
    main()
