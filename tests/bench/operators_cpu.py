"""The rows of operators.py that stand beside ONNX Runtime on the CPU. Both get the same cores."""

import os
import statistics
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from operators_bench import Row

THREAD_COUNTS = (2, 16)
NETWORK_TARGET, MEAN_TARGET, FILE_TARGET = 1.3, 1.0, 1.5
NETWORKS = ("resnet50", "mobilenet", "efficientnet", "bert", "upscaler")
# The lengths of named dimensions. Any other is 1.
LENGTHS = {"height": 135, "width": 240}
DTYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}
MAX_INTEGER = 100


def is_second_thread(cpu):
    siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return siblings.exists() and siblings.read_text().replace("-", ",").strip().split(",")[0] != str(cpu)


@contextmanager
def limit_cores(count):
    """New threads and processes get that many, of which as few as possible share a physical core."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed, key=lambda cpu: (is_second_thread(cpu), cpu))[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def make_input(declared):
    random = np.random.default_rng(1)
    shape = [length if isinstance(length, int) else LENGTHS.get(length, 1) for length in declared.shape]
    dtype = np.dtype(DTYPES.get(declared.type, declared.type[len("tensor("):-1]))
    return np.asarray(random.random(shape) if dtype.kind == "f" else random.integers(MAX_INTEGER, size=shape), dtype)


def find_inputs(path, session):
    """Those that lie beside the model as in ONNX's tests, or else random ones."""
    folder = path.parent / "test_data_set_0"
    if not folder.exists():
        return {declared.name: make_input(declared) for declared in session.get_inputs()}

    import onnx

    return {declared.name: onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"input_{index}.pb"))
            for index, declared in enumerate(session.get_inputs())}


def time_runtime(bench, path, n_threads):
    """Returns the inputs, the outputs and the time. The session's threads, which spin, end with it."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = n_threads, 3
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    inputs = find_inputs(path, session)
    outputs = {declared.name: array for declared, array in zip(session.get_outputs(), session.run(None, inputs))}
    return inputs, outputs, bench.time(lambda: session.run(None, inputs))


def compare_file(path, n_threads, target, bench, name):
    if n_threads > len(os.sched_getaffinity(0)):
        print(f"{name:24} is left out, since there are not {n_threads} cores")
        return
    with limit_cores(n_threads):
        inputs, expected, theirs_us = time_runtime(bench, path, n_threads)
        bench.run(name, path, inputs, expected, theirs_us, device="cpu")
    bench.show(name, theirs_us, "ONNX Runtime", target)


def compare_network(network, n_threads, bench, name):
    compare_file(bench.arguments.keep / f"{network}.onnx", n_threads, NETWORK_TARGET, bench, name)


def make_file_rows(path):
    name = path.resolve().parent.name if path.stem == "model" else path.stem
    return {f"{name}-cpu{count}": Row(partial(compare_file, path, count, FILE_TARGET)) for count in THREAD_COUNTS}


def show_mean(bench):
    ratios = [ratio for name, ratio in bench.ratios.items() if name in ROWS]
    if len(ratios) > 1:
        mean = statistics.geometric_mean(ratios)
        print(f"{f'mean of {len(ratios)} on the CPU':48} {mean:6.2f} {bench.judge(mean, MEAN_TARGET):>11} {'':8}  geometric")


ROWS = {f"{network}-cpu{count}": Row(partial(compare_network, network, count), network)
        for count in THREAD_COUNTS for network in NETWORKS}
