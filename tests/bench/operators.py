#!/usr/bin/env python3
"""Times operators and networks beside PyTorch on an NVIDIA GPU, and beside ONNX Runtime on the CPU. It checks all values."""

import argparse
import fnmatch
import importlib.util
import sys
import tempfile
import time
import traceback
from pathlib import Path

import operators_cpu
import operators_start
from operators_bench import Bench

HAS_TORCH = importlib.util.find_spec("torch") is not None
if HAS_TORCH:
    import operators_gpu
    import operators_networks

USUAL_ROWS = {**(operators_gpu.ROWS if HAS_TORCH else {}), **operators_cpu.ROWS}
ALL_ROWS = {**USUAL_ROWS, **(operators_gpu.FURTHER_ROWS if HAS_TORCH else {}), **operators_start.ROWS}


def make_parser(scratch):
    further = [name for name in ALL_ROWS if name not in USUAL_ROWS]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The usual rows are {', '.join(USUAL_ROWS)}. "
                                     f"Further ones are {', '.join(further)}. Without PyTorch there are only those of the CPU.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help="a name, a pattern such as '*-half', or an ONNX file for the CPU")
    parser.add_argument("--inspect", default="build/tools/gsched-inspect")
    parser.add_argument("--models", default="build/tests/bench/gsched-bench-models")
    parser.add_argument("--device", default="gpu0")
    parser.add_argument("--effort", choices=["max"])
    parser.add_argument("--keep", type=Path, default=scratch, metavar="FOLDER", help="where the exported networks stay")
    parser.add_argument("--profiles", type=Path, metavar="FOLDER", help="write each kernel's time there")
    parser.add_argument("--seconds", type=float, default=0.3, help="about how long each baseline is timed")
    parser.add_argument("--shrink", type=int, default=1, metavar="FACTOR", help="make the large inputs smaller, for a slow device")
    parser.add_argument("--sizes", type=int, default=1000, metavar="COUNT", help="how many sizes that row compiles")
    return parser


def choose_rows(parser, patterns):
    rows = {}
    for pattern in patterns:
        if pattern.endswith(".onnx"):
            rows.update(operators_cpu.make_file_rows(Path(pattern)))
            continue
        # A pattern takes further rows only if it fits no usual one.
        names = fnmatch.filter(USUAL_ROWS, pattern) or fnmatch.filter(ALL_ROWS, pattern)
        if not names:
            parser.error(f"no row fits “{pattern}”; the rows are {', '.join(ALL_ROWS)}")
        rows.update({name: ALL_ROWS[name] for name in names})
    return rows or USUAL_ROWS


def measure(bench, rows):
    """A row that fails does not keep the others from running."""
    start = time.monotonic()
    if HAS_TORCH:
        operators_networks.export_missing([row.network for row in rows.values() if row.network], bench.arguments.keep)
    exported = time.monotonic()

    bench.show_heading()
    for name, row in rows.items():
        try:
            row.measure(bench, name)
        except Exception:
            traceback.print_exc(limit=-3)
            bench.failures.append(name)
    if HAS_TORCH:
        operators_gpu.show_memory(bench)
    operators_cpu.show_mean(bench)
    print(f"Exporting took {exported - start:.0f} s, and measuring {time.monotonic() - exported:.0f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        parser = make_parser(Path(folder))
        arguments = parser.parse_intermixed_args()
        rows = choose_rows(parser, arguments.rows)
        for wanted in filter(None, (arguments.keep, arguments.profiles)):
            wanted.mkdir(parents=True, exist_ok=True)

        bench = Bench(arguments, Path(folder))
        measure(bench, rows)
        if bench.failures:
            sys.exit(f"Failed: {', '.join(bench.failures)}")
