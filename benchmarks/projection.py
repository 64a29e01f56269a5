"""A model of a job far larger than any that has been run, for scaling.py. What it gives is not a measurement.

A spot's work and bytes come from the first run of the strong sweep, and a rank's messages from the last run of the weak
one. The machine is an input. Nothing overlaps in the model, and a GPU counts for no more than its rank's host threads.
"""

import argparse
import json
import math
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import harness
from matplotlib.figure import Figure

BESIDE_LEARNING = ("read ahead", "link ahead", "await model")
# These have a part that follows the spots too, which is small beside the rest once a rank has under a million.
FIXED = ("reference", "sample", "genes", "slices", "calibrate", "pseudo-spots", "embed", "train", "review", "report")
GOAL_SECONDS = 600


@dataclass(frozen=True)
class Job:
    bins: float = field(default=1e9, metadata={"help": "in the job"})
    gpus: float = field(default=256, metadata={"help": "and as many ranks"})
    host_threads: float = field(default=8, metadata={"help": "of each rank"})
    latency: float = field(default=5e-6, metadata={"help": "seconds for a message"})
    bandwidth: float = field(default=5e9, metadata={"help": "bytes a second from a rank"})
    file_bandwidth: float = field(default=10e9, metadata={"help": "bytes a second, read or written, by all ranks"})
    file_opens: float = field(default=10e3, metadata={"help": "files that all ranks can open in a second"})
    file_latency: float = field(default=5e-4, metadata={"help": "seconds for one rank to remove a file"})


@dataclass(frozen=True)
class Costs:
    """Seconds are one thread's, and the first six are for one spot."""

    seconds: float
    input_bytes: float
    checkpoint_bytes: float
    result_bytes: float
    files_opened: float
    bytes_sent: float
    fixed_seconds: float
    messages: float
    collectives: float
    counted_ranks: int
    counted_spots_a_rank: float


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("project: the job and the machine")
    for item in fields(Job):
        name, text = item.name.replace("_", "-"), f"{item.metadata['help']} [{item.default:g}]"
        group.add_argument(f"--{name}", type=float, default=item.default, help=text)


def measure(strong: Any, weak: Any) -> Costs:
    spots, threads = strong["spots"], sum(strong["by_rank"]["threads"])
    seconds = {stage["name"]: stage["seconds"] for stage in strong["stages"]}
    spots_a_rank = max(weak["by_rank"]["spots"])
    return Costs(
        seconds=sum(value for name, value in seconds.items() if name not in FIXED) * threads / spots,
        input_bytes=8 * sum(file["entries"] for file in strong["spatial"]) / spots,
        checkpoint_bytes=strong["checkpoint"]["bytes"] / spots,
        result_bytes=sum(int(checksum.split()[0]) for checksum in strong["files"].values()) / spots,
        files_opened=strong["checkpoint"]["files_opened"] / spots,
        bytes_sent=max(weak["by_rank"]["bytes_sent"][1:]) / spots_a_rank,
        fixed_seconds=sum(seconds[name] for name in FIXED),
        messages=max(weak["by_rank"]["messages"]),
        collectives=max(weak["by_rank"]["collectives"]),
        counted_ranks=weak["ranks"],
        counted_spots_a_rank=spots_a_rank,
    )


def project(costs: Costs, job: Job) -> dict[str, float]:
    """Seconds by cause. To err high, every message is taken to multiply with a rank's spots, as the rounds' do."""
    own = job.bins / job.gpus
    depth = math.log2(job.gpus)
    growth = max(1, own / costs.counted_spots_a_rank) * max(1, depth / math.log2(costs.counted_ranks))
    files = job.bins * costs.files_opened
    return {
        "reading the counts": job.bins * costs.input_bytes / job.file_bandwidth,
        "writing the results": job.bins * costs.result_bytes / job.file_bandwidth,
        "writing the checkpoint": job.bins * costs.checkpoint_bytes / job.file_bandwidth,
        "opening and removing its files": files / job.file_opens + files * job.file_latency,
        "learning and the review": costs.fixed_seconds,
        "the spots' work": own * costs.seconds / job.host_threads,
        "the network": growth * (costs.messages + 2 * depth * costs.collectives) * job.latency
        + own * costs.bytes_sent / job.bandwidth,
    }


def plot(costs: Costs, job: Job, path: Path) -> None:
    counts = [job.gpus / 2**halvings for halvings in range(4, -2, -1) if job.gpus / 2**halvings >= 2]
    sweeps = [project(costs, replace(job, gpus=count)) for count in counts]
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes, below = figure.subplots(), [0.0] * len(counts)
    for cause in sweeps[0]:
        axes.bar([f"{count:g}" for count in counts], [sweep[cause] for sweep in sweeps], bottom=below, label=cause)
        below = [start + sweep[cause] for start, sweep in zip(below, sweeps, strict=True)]
    axes.axhline(GOAL_SECONDS, color="black", linestyle="--", label="the goal")
    title = f"PROJECTION, not a measurement: {job.bins:,.0f} bins\nfile system {job.file_bandwidth / 1e9:g} GB/s, "
    axes.set(
        title=title + f"network {job.bandwidth / 1e9:g} GB/s and {job.latency * 1e6:g} µs",
        xlabel="GPUs",
        ylabel="seconds",
    )
    figure.legend(loc="outside right center", fontsize=8)
    figure.savefig(path)


def report(args: argparse.Namespace) -> None:
    strong, weak = (json.loads((args.work / f"{mode}.json").read_text()) for mode in ("strong", "weak"))
    costs, job = measure(strong[0], weak[-1]), Job(**{item.name: getattr(args, item.name) for item in fields(Job)})
    print(f"Measured: {costs}\nAssumed: {job}\nProjected, not measured:")
    seconds = project(costs, job)
    for cause in sorted(seconds, key=lambda name: -seconds[name]):
        print(f"{seconds[cause]:8.1f} s  {cause}")
    plot(costs, job, args.work / "projection.png")
    targets = harness.Targets()
    targets.at_most("projected seconds", sum(seconds.values()), GOAL_SECONDS)
    targets.finish()
