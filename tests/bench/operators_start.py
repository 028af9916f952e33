"""The rows of operators.py about what a model costs before it runs. gsched-bench-models does the work."""

import json
import time

from operators_bench import MIB, Row, read_report

NETWORK = "resnet50_any_size"
PICTURE = {"dtype": "f32", "shape": [1, 3, "height", "width"]}
FORMULA = {"gsched": 1, "tensors": {"x": {**PICTURE, "role": "input"}, "y": {**PICTURE, "role": "output"}},
           "nodes": [{"op": "Mul", "args": ["x", "x"], "results": ["t"]}, {"op": "Sigmoid", "args": ["t"], "results": ["y"]}]}


def write_formula(bench):
    (bench.scratch / "formula.json").write_text(json.dumps(FORMULA))
    return bench.scratch / "formula.json"


def measure_start(bench, name):
    models, device = bench.arguments.models, bench.arguments.device
    path, cache = bench.arguments.keep / f"{NETWORK}.onnx", bench.scratch / "start-cache"
    for caches in ("cold", "warm", "warm"):
        start_us = time.monotonic() * 1e6
        report = read_report(models, "first", device, path, cache=cache)
        print(f"ResNet-50's first result, {caches} caches: {(report['end_us'] - start_us) / 1e3:.0f} ms, of which "
              f"{report['compile_us'] / 1e3:.0f} compiling; {report['shaders']} shaders", flush=True)

    # The second run has warm caches, so that the compilers' memory does not count.
    for _ in range(2):
        report = read_report(models, "loading", device, path, write_formula(bench), cache=cache)
    weights = path.stat().st_size
    print(f"ResNet-50's peak memory over its {weights / MIB:.0f} MiB of weights: {report['loaded_bytes'] / weights:.2f} when "
          f"loaded, {report['run_bytes'] / weights:.2f} after a run", flush=True)


def measure_sizes(bench, name):
    count = bench.arguments.sizes
    for what, path in (("A formula", write_formula(bench)), ("ResNet-50", bench.arguments.keep / f"{NETWORK}.onnx")):
        report = read_report(bench.arguments.models, "sizes", bench.arguments.device, path, count, cache=bench.scratch / path.stem)
        print(f"{what} at a new size: {report['median_us'] / 1e3:.2f} ms. {report['first_shaders']} shaders at the first size, and "
              f"{report['later_shaders']} at {report['compiling_sizes']} of the others. {report['early_bytes'] / MIB:.0f} MiB "
              f"after {count // 10} sizes, {report['last_bytes'] / MIB:.0f} after {count}", flush=True)


ROWS = {"start": Row(measure_start, NETWORK), "sizes": Row(measure_sizes, NETWORK)}
