#!/usr/bin/env python3
"""Refits the constants in src/methods/fitted_weights.hpp, and scores each fit with each study left out in turn.

Run it after any change to the model, with the benchmarks built, and build again afterwards. The settings that users
can change are chosen by held_out.py.
"""

import argparse
import re
from pathlib import Path

import numpy as np
from dropped_types import list_cases, real_slides
from fitting import intervals, labels, missing_types
from fitting.common import Constants, Printer
from truth_sets import collections, study_of

ROOT = Path(__file__).parents[1]
HEADER = ROOT / "src/methods/fitted_weights.hpp"
PARTS = ["missing-types", "intervals", "labels"]


def write(constants: Constants) -> None:
    text = HEADER.read_text()
    for name, value in constants.items():
        listed = ", ".join(f"{number + 0:.3g}" for number in np.atleast_1d(value).round(3))
        text, count = re.subn(rf"\b{name}{{[^}}]*}}", f"{name}{{{listed}}}", text)
        if count != 1:
            raise KeyError(f"{HEADER} has no place for {name}")
    HEADER.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--work", type=Path, required=True, help="folder for the altered inputs, which are kept")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--without", metavar="STUDY", help="leave this one out, to try the program on it afterwards")
    parser.add_argument("--unseen-spots", type=Path, nargs="+", default=[], metavar="SET", help="only to be scored")
    parser.add_argument("--unseen-cells", type=Path, nargs="+", default=[], metavar="SET", help="only to be scored")
    parser.add_argument("--printer", type=Path, default=ROOT / "build/benchmarks/print_signs")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    printer = Printer(args.printer)
    with_truth, slides, cells = (
        [folder for folder in folders if study_of(folder.name) != args.without]
        for folders in (
            [one.folder for sets in collections(args.data).values() for one in sets],
            real_slides(args.data),
            sorted(args.data.glob("cells/*/")),
        )
    )
    if "missing-types" in args.only:
        cases = list_cases(with_truth + slides, args.work, least_share=0.1)
        write(missing_types.refit(printer, cases, list_cases(args.unseen_spots, args.work)))
    if "intervals" in args.only:
        write(intervals.refit(printer, with_truth, args.unseen_spots))
    if "labels" in args.only:
        write(labels.refit(printer, cells, with_truth, args.unseen_cells, args.work))


if __name__ == "__main__":
    main()
