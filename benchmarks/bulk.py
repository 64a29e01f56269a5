#!/usr/bin/env python3
"""Checks `spotwise dsection` on real mixtures: accuracy, convergence, q-values and the level of its tests.

DATA holds bulk/, and has the prototype in ../prototype. The build must include the tests.
"""

import gzip
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean, stdev

import harness


def numbers(table: Path) -> list[float]:
    return [float(field) for line in table.read_text().splitlines()[1:] for field in line.split("\t")[1:]]


def tables(folder: Path) -> tuple[Path, Path]:
    return next(folder.glob("expression.tsv*")), folder / "prior_proportions.tsv"


def relabel(folder: Path, work: Path, seed: int) -> None:
    for source, name in zip(tables(folder), ("expression.tsv", "prior_proportions.tsv"), strict=True):
        data = source.read_bytes()
        header, rest = (gzip.decompress(data) if source.suffix == ".gz" else data).split(b"\n", 1)
        labels = header.split(b"\t")
        random.Random(seed).shuffle(labels)
        (work / name).write_bytes(b"\t".join(labels) + b"\n" + rest)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--relabellings", type=int, default=0, help="of gse20300; each takes a minute or more")
    parser.add_argument("--speed", action="store_true", help="also time it beside the prototype, and on two ranks")
    args = parser.parse_args()
    bulk, targets = args.data / "bulk", harness.Targets()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        out = work / "out"

        def dsection(folder: Path, *options: str | int, ranks: int = 0) -> float:
            expression, prior = tables(folder)
            command = [
                args.program,
                "dsection",
                "--expression",
                expression,
                "--proportions",
                prior,
                "--out",
                out,
                *options,
            ]
            return harness.run(
                [*harness.launcher(ranks), *command] if ranks else command, threads=1 if ranks else None
            ).seconds

        dsection(bulk / "manual")
        targets.check("the manual's example runs", len(numbers(out / "expression.tsv")) == 2 * 18)
        dsection(bulk / "gse19830")
        pairs = zip(numbers(out / "proportions.tsv"), numbers(bulk / "gse19830/truth_proportions.tsv"), strict=True)
        targets.at_most("gse19830: mean absolute error of the proportions", fmean(abs(a - b) for a, b in pairs), 0.03)
        targets.at_most("gse19830: R-hat", harness.record(out)["convergence"]["r_hat"], 1.01)

        oracle = harness.read_rows(bulk / "qvalue/hedenfalk.tsv")
        ours = subprocess.check_output(
            args.program.parent / "tests/print_q_values", input=" ".join(row["p"] for row in oracle), text=True
        )
        gaps = [abs(float(q) - float(row["q"])) for q, row in zip(ours.split(), oracle, strict=True)]
        targets.at_most("q-values: largest difference from R's", max(gaps), 1e-3)

        shares = []
        for seed in range(args.relabellings):
            relabel(bulk / "gse20300", work, seed)
            dsection(work, "--seed", seed)
            rows = [row for row in harness.read_rows(out / "tests.tsv") if "-" in row["contrast"] and row["p"]]
            shares.append(fmean(float(row["p"]) < 0.05 for row in rows))
        if len(shares) > 1:
            name = f"gse20300 relabelled: p-values under 0.05 (standard error {stdev(shares) / len(shares) ** 0.5:.3f})"
            targets.at_most(name, fmean(shares), 0.07)

        if args.speed:
            prototype = harness.run(
                [sys.executable, args.data / "../prototype/dsection.py", *tables(bulk / "gse19830"), work]
            )
            sweeps = [[dsection(bulk / "gse19830", ranks=ranks) for ranks in (0, 1, 2)] for _ in range(5)]
            threaded, one, two = (min(times) for times in zip(*sweeps, strict=True))
            targets.at_least(
                f"the prototype's {prototype.seconds:.1f} s over our {threaded:.2f} s", prototype.seconds / threaded, 10
            )
            targets.at_least(f"one rank's {one:.2f} s over two ranks' {two:.2f} s", one / two, 1.75)
    targets.finish()


if __name__ == "__main__":
    main()
