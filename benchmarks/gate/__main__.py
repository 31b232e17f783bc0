"""`python -m benchmarks.gate`: run a half of the gate, and print it beside its saved fits."""

import argparse
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.gate.cases import HALVES, cases
from benchmarks.gate.results import compared, measure
from fpca import FilteredPCA


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gate")
    parser.add_argument("half", nargs="?", choices=HALVES, default=HALVES[0])
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--quick", action="store_true", help="run every fifth case")
    either.add_argument("--save", action="store_true", help="replace the saved fits with these")
    asked = parser.parse_args()
    saved = Path(__file__).with_name(f"{asked.half}.csv")
    chosen = list(cases(asked.half))[:: 5 if asked.quick else 1]
    with threadpool_limits(1):
        fits = pd.DataFrame([measure(case, FilteredPCA()) for case in chosen])
    before = pd.read_csv(saved)
    if asked.save:
        fits.to_csv(saved, index=False, float_format="%.6g")
    print(compared(before, fits).to_string())


if __name__ == "__main__":
    main()
