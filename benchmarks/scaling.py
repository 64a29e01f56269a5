#!/usr/bin/env python3
"""Sweeps the number of ranks, or projects from two sweeps to a larger machine.

A sweep writes MODE.csv, MODE.png and MODE.json, which holds every run's run.json without the genes. Strong scaling
keeps one set, and checks that every run gives the same bytes. Weak scaling simulates a set for each number of ranks,
and checks that no rank's costs grow faster than the logarithm of that number. Ranks are started by srun inside a SLURM
job, and by mpirun elsewhere. With more ranks than cores, only the counts mean anything.
"""

import argparse
import csv
import hashlib
import json
import math
import shutil
from pathlib import Path
from statistics import fmean
from typing import Any

import harness
import projection
from matplotlib.figure import Figure

COUNTS = ("peak_bytes", "bytes_sent", "halo_bytes_sent", "messages", "collectives")


def describe(seconds: float, record: Any) -> dict[str, float]:
    by_rank = record["by_rank"]
    busy = [total - waiting for total, waiting in zip(by_rank["seconds"], by_rank["seconds_waiting"], strict=True)]
    return {
        "ranks": record["ranks"],
        "spots": record["spots"],
        "seconds": round(seconds, 3),
        "imbalance": round(max(busy) / fmean(busy), 3),
        **{key: max(by_rank[key]) for key in COUNTS},
        **{f"root_{key}": by_rank[key][0] for key in COUNTS},
        **{f"seconds_{stage['name']}": round(stage["seconds"], 3) for stage in record["stages"]},
    }


def columns_of(rows: list[dict[str, float]]) -> list[str]:
    """Only large jobs have every stage."""
    return list(dict.fromkeys(key for row in reversed(rows) for key in row))


def plot(rows: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(13, 4), layout="constrained")
    times, balance, traffic = figure.subplots(1, 3)
    ranks, below = [str(row["ranks"]) for row in rows], [0.0] * len(rows)
    stages = [key[8:] for key in columns_of(rows) if key.startswith("seconds_")]
    for number, stage in enumerate(stage for stage in stages if stage not in projection.BESIDE_LEARNING):
        seconds = [row.get(f"seconds_{stage}", 0) for row in rows]
        times.bar(ranks, seconds, bottom=below, label=stage, hatch="//" if number > 9 else None)
        below = [start + more for start, more in zip(below, seconds, strict=True)]
    balance.plot(ranks, [row["imbalance"] for row in rows], "o-")
    for key in COUNTS:
        traffic.semilogy(ranks, [row[key] or float("nan") for row in rows], "o-", label=key)
    titles = ("Seconds by stage", "Busiest rank over the mean", "Counts, most of any rank")
    for axes, title in zip((times, balance, traffic), titles, strict=True):
        axes.set(title=title, xlabel="ranks")
    times.legend(fontsize=7, ncols=2)
    traffic.legend()
    figure.savefig(path)


def check_growth(rows: list[dict[str, float]], targets: harness.Targets) -> None:
    """Against the first run whose ranks have the same roles as the last one's."""
    last = rows[-1]
    first = next(row for row in rows if row["ranks"] > 1 and row.keys() == last.keys())
    allowed = 1.1 * math.log(last["ranks"]) / math.log(first["ranks"])
    for key in (prefix + count for prefix in ("", "root_") for count in COUNTS if count != "halo_bytes_sent"):
        name = f"{key} on {last['ranks']} ranks over that on {first['ranks']}"
        targets.at_most(name, last[key] / first[key], 1.1 if "peak" in key else allowed)


def sweep(args: argparse.Namespace) -> None:
    runs: dict[int, list[tuple[float, Any]]] = {}
    tables, out = set(), args.work / "scaling-out"
    for ranks in args.ranks * args.repeats:
        spots = args.spots * (ranks if args.mode == "weak" else 1)
        given = args.set if args.mode == "strong" else None
        data = given or harness.simulated(args.program, args.work, "--spots", spots)
        shutil.rmtree(out, ignore_errors=True)
        cost = harness.deconvolve(args.program, data, out, ranks=ranks, threads=args.threads)
        record = harness.record(out) | {"genes": None}
        runs.setdefault(ranks, []).append((cost.seconds, record))
        print(
            ", ".join(f"{key} {value}" for key, value in list(describe(cost.seconds, record).items())[:9]), flush=True
        )
        with (out / "proportions.csv").open("rb") as table:
            tables.add(hashlib.file_digest(table, "sha256").digest())

    fastest = [min(repeats, key=lambda run: run[0]) for repeats in runs.values()]
    rows = [describe(*run) for run in fastest]
    (args.work / f"{args.mode}.json").write_text(json.dumps([record for _, record in fastest]))
    with (args.work / f"{args.mode}.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, columns_of(rows))
        writer.writeheader()
        writer.writerows(rows)
    plot(rows, args.work / f"{args.mode}.png")

    targets = harness.Targets()
    if args.mode == "strong":
        targets.check("every run gave the same bytes", len(tables) == 1)
    elif rows[-1]["ranks"] > 1:
        check_growth(rows, targets)
    if args.speed_up:
        targets.at_least("speed-up", rows[0]["seconds"] / rows[-1]["seconds"], args.speed_up)
    if args.megabytes:
        targets.at_most("megabytes sent by the busiest rank", rows[-1]["bytes_sent"] / 1e6, args.megabytes)
    targets.finish()


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("mode", choices=["strong", "weak", "project"], metavar="MODE")
    parser.add_argument("--work", type=Path, required=True, help="folder for the sets, the tables and the plots")
    parser.add_argument("--set", type=Path, help="strong: a folder with reference.h5ad and spots.h5ad [simulated]")
    parser.add_argument("--spots", type=int, default=250_000, help="to simulate: in all if strong, a rank if weak")
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1, help="sweeps; the fastest run of each size counts")
    parser.add_argument("--speed-up", type=float, help="the least that the last run must have over the first")
    parser.add_argument("--megabytes", type=float, help="the most that a rank of the last run may send")
    projection.add_options(parser)
    args = parser.parse_args()
    if args.mode == "project":
        projection.report(args)
    else:
        sweep(args)


if __name__ == "__main__":
    main()
