"""What the benchmarks share: running spotwise and other programs, scoring, and checking targets."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = Sequence[str | Path | int]


@dataclass
class Cost:
    """Of a whole process; the memory is that of its largest child, if it starts others."""

    seconds: float
    peak_bytes: int


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument("--program", type=Path, default=Path(__file__).parents[1] / "build/spotwise")
    return arguments


def run(command: Command, threads: int | None = None) -> Cost:
    """Runs a command quietly, and stops with its output if it fails."""
    environment = {**os.environ, "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    # Some hosts pin an old OpenBLAS kernel, which would slow the peers' NumPy.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE") if "python" in Path(str(command[0])).name else ():
        environment.pop(name, None)
    if threads:
        environment["OMP_NUM_THREADS"] = str(threads)
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=log, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read()}")
    return Cost(seconds, usage.ru_maxrss * 1024)


def deconvolve_command(program: Path, data: Path, out: Path) -> Command:
    """For a folder that holds reference.h5ad and spots.h5ad."""
    return [
        program,
        "deconvolve",
        "--reference",
        data / "reference.h5ad",
        "--spatial",
        data / "spots.h5ad",
        "--out",
        out,
    ]


def launcher(ranks: int) -> Command:
    if "SLURM_JOB_ID" in os.environ:
        return ["srun", f"--mpi={os.environ.get('SLURM_MPI_TYPE', 'pmix')}", "--exact", "--ntasks", ranks]
    return ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", ranks]


def deconvolve(
    program: Path, data: Path, out: Path, *options: str | int | Path, ranks: int = 0, threads: int | None = None
) -> Cost:
    """Without `ranks`, there is no launcher."""
    return run([*(launcher(ranks) if ranks else []), *deconvolve_command(program, data, out), *options], threads)


def record(out: Path) -> Any:
    return json.loads((out / "run.json").read_text())


def simulated(program: Path, work: Path, *options: str | int) -> Path:
    """The folder of a simulated set, made once."""
    folder = work / "".join(map(str, ["simulated", *options]))
    if not (folder / "truth.csv").exists():
        run([program, "simulate", "--out", folder, *options])
    return folder


def atlas(data: Path, work: Path, bins: int, shuffled: bool = False) -> Path:
    """Four slices of bins, or one in shuffled order, made once by the tool that comes with the data."""
    folder = work / f"atlas-{bins}{'-shuffled' if shuffled else ''}"
    if not (folder / "truth.csv").exists():
        maker, cells = data / "../tools/make_atlas.py", data / "truth/pbmc_ifnb/reference.h5ad"
        run([sys.executable, maker, cells, folder, bins, *(["1", "shuffled"] if shuffled else [])])
    return folder


def score(program: Path, proportions: Path, truth: Path) -> tuple[float, float]:
    """RMSE and JSD."""
    command: list[str | Path] = [program, "evaluate", "--proportions", proportions, "--truth", truth]
    _, rmse, jsd = subprocess.check_output(command, text=True).splitlines()[1].split()
    return float(rmse), float(jsd)


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


class Targets:
    """Prints each figure beside its target, and fails the run at the end if any was missed."""

    def __init__(self) -> None:
        self.passed = self.failed = 0

    def check(self, text: str, met: bool) -> None:
        print(f"{'ok  ' if met else 'MISS'} {text}", flush=True)
        self.passed += met
        self.failed += not met

    def at_most(self, name: str, value: float, limit: float) -> None:
        self.check(f"{name}: {value:.4g} (at most {limit:.4g})", value <= limit)

    def at_least(self, name: str, value: float, limit: float) -> None:
        self.check(f"{name}: {value:.4g} (at least {limit:.4g})", value >= limit)

    def finish(self) -> None:
        print(f"{self.passed} passed, {self.failed} failed")
        sys.exit(1 if self.failed else 0)
