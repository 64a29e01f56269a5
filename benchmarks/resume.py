#!/usr/bin/env python3
"""Kills a run at 70% of its time, and times the run that resumes it. SET holds reference.h5ad and spots.h5ad."""

import contextlib
import filecmp
import subprocess
import tempfile
from pathlib import Path

import harness


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("data", type=Path, metavar="SET")
    args = parser.parse_args()
    targets = harness.Targets()
    with tempfile.TemporaryDirectory() as work:
        whole, resumed = Path(work) / "whole", Path(work) / "resumed"
        seconds = min(harness.deconvolve(args.program, args.data, whole).seconds for _ in range(2))
        with contextlib.suppress(subprocess.TimeoutExpired):
            command = [str(word) for word in harness.deconvolve_command(args.program, args.data, resumed)]
            subprocess.run(command, capture_output=True, timeout=0.7 * seconds)
        targets.check("the kill came before the end", not (resumed / "run.json").exists())
        rest = harness.deconvolve(args.program, args.data, resumed, "--resume").seconds
        targets.at_most(f"resuming over a whole run of {seconds:.1f} s", rest / seconds, 0.75)
        targets.check("the same bytes", filecmp.cmp(whole / "proportions.csv", resumed / "proportions.csv", False))
    targets.finish()


if __name__ == "__main__":
    main()
