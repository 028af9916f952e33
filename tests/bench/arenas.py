#!/usr/bin/env python3
"""Compares the planner's arenas with the most bytes that are live at once, for CSV files of lower,upper,size."""

import argparse
import csv
from itertools import accumulate
from pathlib import Path
from statistics import mean

from planner_support import plan


def measure(path, effort):
    with path.open() as lines:
        lives = [[int(row[key]) for key in ("lower", "upper", "size")] for row in csv.DictReader(lines)]
    lives = [life for life in lives if life[0] < life[1]]
    ticks = {time: tick for tick, time in enumerate(sorted({time for life in lives for time in life[:2]}))}

    # A chain of nodes, one for each tick, writes each tensor at its first tick and reads it at its last.
    nodes = [{"name": str(tick), "reads": [], "writes": [], "after": [str(tick - 1)] if tick else []} for tick in ticks.values()]
    changes = [0] * len(ticks)
    for index, (lower, upper, size) in enumerate(lives):
        first, past = ticks[lower], ticks[upper]
        nodes[first]["writes"].append(str(index))
        nodes[past - 1]["reads"] += [str(index)] if past - 1 > first else []
        changes[first] += size
        changes[past] -= size

    report = plan({str(index): life[2] for index, life in enumerate(lives)}, nodes, 1, effort)
    ratio = report["peak_bytes"]["p0"] / max(accumulate(changes))
    print(f"{path.name:30} {len(lives):7} tensors {ratio:7.3f} {report['plan_us'] / 1e6:7.2f} s")
    return ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--effort", default="default")
    options = parser.parse_args()
    print(f"Mean {mean([measure(path, options.effort) for path in options.files]):.3f}")


if __name__ == "__main__":
    main()
