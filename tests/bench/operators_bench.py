"""What all rows of operators.py share: running gsched, checking its values, and printing the table."""

import json
import os
import statistics
import subprocess
import time
from typing import Callable, NamedTuple, Optional

import numpy as np

MAX_ERRORS = {"exact": 1e-4, "half": 1e-2}
MIB = 1 << 20
MIN_RUNS, MAX_RUNS = 5, 1001


class Row(NamedTuple):
    measure: Callable  # takes the Bench and the row's name
    network: Optional[str] = None  # which must be exported first


class Result(NamedTuple):
    median_us: float
    error: float
    peak_bytes: int


def find_error(results, expected):
    """The largest difference, as a share of the largest value of its output. A NaN gives a NaN."""
    errors = []
    for result, wanted in zip(results, expected):
        if result.shape != wanted.shape:
            raise ValueError(f"A result has the shape {result.shape}, and should have {wanted.shape}")
        result, wanted = result.astype(np.float64), wanted.astype(np.float64)
        errors.append(np.abs(result - wanted).max(initial=0) / (np.abs(wanted).max(initial=0) or 1))
    return float(np.max(errors))


def read_report(*words, cache=None):
    """What a program prints as JSON. gsched and the drivers keep their caches in the folder `cache`."""
    environment = dict(os.environ)
    if cache is not None:
        cache.mkdir(exist_ok=True)
        environment.update(XDG_CACHE_HOME=str(cache), __GL_SHADER_DISK_CACHE_PATH=str(cache))
    return json.loads(subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE, env=environment).stdout)


def write_profile(path, report):
    """The longest step first. One inside a loop has the time of its first round, and counts within its loop."""
    total_us = sum(step["measured_us"] for step in report["profile"] if "depth" not in step)
    lines = [f"{len(report['profile'])} steps of {total_us:.1f} µs in all. A plain run takes {report['median_us']:.1f} µs."]
    for step in report["profile"]:
        share = "in loop" if "depth" in step else f"{step['measured_us'] / total_us:.1%}"
        lines.append(f"{step['measured_us']:10.1f} µs {share:>7}  {step['name']}")
    path.write_text("\n".join(lines) + "\n")


class Bench:
    def __init__(self, arguments, scratch):
        self.arguments, self.scratch = arguments, scratch
        self.failures, self.results, self.ratios = [], {}, {}

    def count_runs(self, one_us):
        """As many as fill the time for one measurement."""
        return int(min(max(self.arguments.seconds * 1e6 / one_us, MIN_RUNS), MAX_RUNS))

    def time(self, func):
        """The median in µs."""
        def once():
            start = time.perf_counter()
            func()
            return (time.perf_counter() - start) * 1e6

        warm_us = min(once() for _ in range(3))
        return statistics.median(once() for _ in range(self.count_runs(warm_us)))

    def run(self, name, path, inputs, expected, about_us, precision="exact", device=None, max_error=None):
        """Times a graph or a model, whose outputs must be the expected ones."""
        words = [self.arguments.inspect, "run", path, "--device", device or self.arguments.device, "--json"]
        words += ["--repeat", self.count_runs(about_us)]
        words += ["--precision", precision] if precision != "exact" else []
        words += ["--effort", self.arguments.effort] if self.arguments.effort else []
        words += ["--profile"] if self.arguments.profiles else []
        for index, (tensor, array) in enumerate(inputs.items()):
            np.save(self.scratch / f"x{index}.npy", array)
            words += ["-i", f"{tensor}={self.scratch}/x{index}.npy"]
        for index, tensor in enumerate(expected):
            words += ["-o", f"{tensor}={self.scratch}/y{index}.npy"]
        report = read_report(*words)

        error = find_error([np.load(self.scratch / f"y{index}.npy") for index in range(len(expected))], expected.values())
        if not error <= (max_error or MAX_ERRORS[precision]):
            self.failures.append(f"the values of {name}")
        if self.arguments.profiles:
            write_profile(self.arguments.profiles / f"{name}.txt", report)
        self.results[name] = Result(report["median_us"], error, report["peak_bytes"].get(device or self.arguments.device, 0))
        return self.results[name]

    def run_nodes(self, name, nodes, inputs, expected, about_us, kernels=None):
        """The same for a graph whose one output is "y". All of its tensors have the type of its first input."""
        dtype = f"f{8 * next(iter(inputs.values())).itemsize}"
        tensors = {tensor: {"dtype": dtype, "shape": array.shape, "role": "input"} for tensor, array in inputs.items()}
        tensors["y"] = {"dtype": dtype, "shape": expected.shape, "role": "output"}
        path = self.scratch / f"{name}.json"
        path.write_text(json.dumps({"gsched": 1, "kernels": kernels or {}, "tensors": tensors, "nodes": nodes}))
        return self.run(name, path, inputs, {"y": expected}, about_us, max_error=MAX_ERRORS["half" if dtype == "f16" else "exact"])

    @staticmethod
    def show_heading():
        print(f"{'':24} {'gsched, µs':>11} {'baseline':>11} {'ratio':>6} {'target':>11} {'error':>8}")

    @staticmethod
    def judge(ratio, target):
        return "" if target is None else f"{target:.2f} {'met' if ratio <= target else 'MISSED':6}"

    def show(self, name, theirs_us, baseline, target=None):
        result = self.results[name]
        ratio = self.ratios[name] = result.median_us / theirs_us
        print(f"{name:24} {result.median_us:11.1f} {theirs_us:11.1f} {ratio:6.2f} {self.judge(ratio, target):>11} "
              f"{result.error:8.1e}  {baseline}", flush=True)
