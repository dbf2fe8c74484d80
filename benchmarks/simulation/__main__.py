"""Simulates error rates on known populations: python -m benchmarks.simulation [--runs N] [MODULE ...]"""

import argparse
import math
import sys

from benchmarks.harness import modules, print_header, print_row

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--runs", type=int, default=2000)
    arguments = parser.parse_args()

    missed = 0
    for module in modules("benchmarks.simulation", arguments.names):
        print(f"\n### {module.__doc__.splitlines()[0].rstrip('.')}")
        print_header("Cell", "Measured", "Band", "")
        for cell in module.cells(arguments.runs):
            limits = {"≥": cell.at_least, "≤": cell.at_most}
            band = ", ".join(f"{sign} {limit:g}" for sign, limit in limits.items() if math.isfinite(limit))
            print_row(cell.name, f"{cell.value:.4f}", band, "" if cell.holds else "**missed**")
            missed += not cell.holds
    sys.exit(1 if missed else 0)
