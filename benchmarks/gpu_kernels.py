#!/usr/bin/env python3
"""Compiles the CUDA kernels afresh, and writes what the compiler says that each needs to gpu_kernels.tsv.

The shared memory here is only the static part. A launch adds its scratch, up to 11 kB for each of a block's warps.
"""

import argparse
import csv
import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
ENTRY = re.compile(
    r"Compiling entry function '(?P<kernel>\w+)' for '(?P<architecture>\w+)'.*?"
    r"(?P<stack_bytes>\d+) bytes stack frame, (?P<spill_store_bytes>\d+) bytes spill stores, "
    r"(?P<spill_load_bytes>\d+) bytes spill loads.*?"
    r"Used (?P<registers>\d+) registers(?:[^\n]*?(?P<shared_bytes>\d+) bytes smem)?",
    re.DOTALL,
)


def name_of(symbol: str) -> str | None:
    """Our function or type that Kokkos's kernel runs, with a lambda's number. None for Kokkos's own kernels."""
    text = subprocess.check_output(["c++filt", symbol], text=True).replace("(anonymous namespace)::", "")
    found = re.search(r"spotwise::(?!detail::)([\w:]+(?:\(\))?)", text)
    number = re.search(r"#(\d+)\}", text)
    if not found or "ViewValueFunctor" in text:
        return None
    unit = "warp" if "TeamWorker" in text else "thread"
    return f"{found[1]}{f' {number[1]}' if number and number[1] != '1' else ''}, a {unit} an item"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    shutil.rmtree(ROOT / "build-cuda/src/CMakeFiles/spotwise_kernels.dir", ignore_errors=True)
    environment = {**os.environ, "NVCC_APPEND_FLAGS": "-Xptxas=-v"}
    log = subprocess.check_output([ROOT / "scripts/build", "cuda", "spotwise_kernels"], env=environment, text=True)
    found = (entry.groupdict("0") for entry in ENTRY.finditer(log))
    rows = sorted((row | {"kernel": name} for row in found if (name := name_of(row["kernel"]))), key=str)
    with (ROOT / "benchmarks/gpu_kernels.tsv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    spilling = [row["kernel"] for row in rows if row["spill_store_bytes"] != "0"]
    print(f"{len(rows)} kernels, with up to {max(int(row['registers']) for row in rows)} registers; spills: {spilling}")


if __name__ == "__main__":
    main()
