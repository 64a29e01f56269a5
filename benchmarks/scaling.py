#!/usr/bin/env python3
"""Sweeps the number of ranks, and writes MODE.csv and MODE.png: time by stage, imbalance, memory and bytes sent.

Strong scaling keeps one set, and checks that every run gives the same bytes. Weak scaling simulates a set for each
number of ranks. Ranks are started by srun inside a SLURM job, and by mpirun elsewhere. With more ranks than cores,
only the bytes mean anything.
"""

import csv
import hashlib
from pathlib import Path
from statistics import fmean
from typing import Any

import harness
from matplotlib.figure import Figure


def describe(seconds: float, record: Any) -> dict[str, float]:
    by_rank = record["by_rank"]
    busy = [sum(stage["seconds"] for stage in record["stages"]) - waiting for waiting in by_rank["seconds_waiting"]]
    return {
        "ranks": record["ranks"],
        "spots": record["spots"],
        "seconds": round(seconds, 3),
        "imbalance": round(max(busy) / fmean(busy), 3),
        **{key: max(by_rank[key]) for key in ("peak_bytes", "bytes_sent", "halo_bytes_sent")},
        **{f"seconds_{stage['name']}": round(stage["seconds"], 3) for stage in record["stages"]},
    }


def plot(rows: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(13, 4), layout="constrained")
    times, balance, traffic = figure.subplots(1, 3)
    ranks, below = [str(row["ranks"]) for row in rows], [0.0] * len(rows)
    for number, key in enumerate(key for key in rows[0] if key.startswith("seconds_")):
        times.bar(ranks, [row[key] for row in rows], bottom=below, label=key[8:], hatch="//" if number > 9 else None)
        below = [start + row[key] for start, row in zip(below, rows, strict=True)]
    balance.plot(ranks, [row["imbalance"] for row in rows], "o-")
    for key in ("peak_bytes", "bytes_sent", "halo_bytes_sent"):
        traffic.semilogy(ranks, [row[key] or float("nan") for row in rows], "o-", label=key)
    titles = ("Seconds by stage", "Busiest rank over the mean", "Bytes, most of any rank")
    for axes, title in zip((times, balance, traffic), titles, strict=True):
        axes.set(title=title, xlabel="ranks")
    times.legend(fontsize=7, ncols=2)
    traffic.legend()
    figure.savefig(path)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("mode", choices=["strong", "weak"], metavar="MODE")
    parser.add_argument("--work", type=Path, required=True, help="folder for the sets, the table and the plot")
    parser.add_argument("--set", type=Path, help="strong: a folder with reference.h5ad and spots.h5ad [simulated]")
    parser.add_argument("--spots", type=int, default=250_000, help="to simulate: in all if strong, a rank if weak")
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1, help="sweeps; the fastest run of each size counts")
    parser.add_argument("--speed-up", type=float, help="the least that the last run must have over the first")
    args = parser.parse_args()

    fastest: dict[int, dict[str, float]] = {}
    tables, out = set(), args.work / "scaling-out"
    for ranks in args.ranks * args.repeats:
        spots = args.spots * (ranks if args.mode == "weak" else 1)
        data = (
            args.set
            if args.set and args.mode == "strong"
            else harness.simulated(args.program, args.work, "--spots", spots)
        )
        cost = harness.deconvolve(args.program, data, out, ranks=ranks, threads=args.threads)
        row = describe(cost.seconds, harness.record(out))
        print(", ".join(f"{key} {row[key]}" for key in list(row)[:7]), flush=True)
        fastest[ranks] = min(fastest.get(ranks, row), row, key=lambda run: run["seconds"])
        with (out / "proportions.csv").open("rb") as table:
            tables.add(hashlib.file_digest(table, "sha256").digest())

    rows = list(fastest.values())
    with (args.work / f"{args.mode}.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    plot(rows, args.work / f"{args.mode}.png")
    targets = harness.Targets()
    if args.mode == "strong":
        targets.check("every run gave the same bytes", len(tables) == 1)
    else:
        targets.at_most("memory a rank over the first run's", rows[-1]["peak_bytes"] / rows[0]["peak_bytes"], 1.25)
    if args.speed_up:
        targets.at_least("speed-up", rows[0]["seconds"] / rows[-1]["seconds"], args.speed_up)
    targets.finish()


if __name__ == "__main__":
    main()
