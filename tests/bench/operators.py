#!/usr/bin/env python3
"""Times standard operators and networks beside PyTorch on an NVIDIA GPU, or one model on the CPU beside ONNX Runtime."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

N_RUNS = 101
COPY = """#version 450
layout (local_size_x = 256) in;
layout (binding = 0) readonly buffer X { vec4 x[]; };
layout (binding = 1) writeonly buffer Y { vec4 y[]; };
void main () { uint i = gl_GlobalInvocationID.y * 65536 + gl_GlobalInvocationID.x; y[i] = x[i]; }"""


def median_us(func, count=N_RUNS):
    times = []
    for _ in range(count + 10):
        start = time.perf_counter()
        func()
        times.append((time.perf_counter() - start) * 1e6)
    return statistics.median(times[10:])


def run(path, inputs, output, expected, device="gpu0", count=N_RUNS):
    """The median time of a graph or a model, whose result must be the expected one."""
    words = [ARGUMENTS.inspect, "run", path, "--device", device, "--repeat", str(count), "--json", "-o", f"{output}={FOLDER}/y.npy"]
    for index, (name, array) in enumerate(inputs.items()):
        np.save(FOLDER / f"{index}.npy", array)
        words += ["-i", f"{name}={FOLDER}/{index}.npy"]
    report = json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)
    np.testing.assert_allclose(np.load(FOLDER / "y.npy"), expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max())
    return report["median_us"]


def run_nodes(nodes, inputs, expected, kernels=None):
    tensors = {name: {"dtype": "f32", "shape": array.shape, "role": "input"} for name, array in inputs.items()}
    tensors["y"] = {"dtype": "f32", "shape": expected.shape, "role": "output"}
    (FOLDER / "graph.json").write_text(json.dumps({"gsched": 1, "kernels": kernels or {}, "tensors": tensors, "nodes": nodes}))
    return run(FOLDER / "graph.json", inputs, "y", expected)


def show(name, ours_us, baseline, theirs_us):
    print(f"{name:20} {ours_us:10.1f} µs {theirs_us:10.1f} µs {ours_us / theirs_us:6.2f}  {baseline}", flush=True)


def time_torch(torch, func):
    """Called one by one, and as a CUDA graph."""
    eager_us = median_us(lambda: (func(), torch.cuda.synchronize()))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        func()
    return eager_us, median_us(lambda: (graph.replay(), torch.cuda.synchronize()))


def compare_networks(torch):
    import torchvision

    for name in ("squeezenet1_1", "densenet121", "resnet50"):
        model, x, path = getattr(torchvision.models, name)().eval(), torch.rand(1, 3, 224, 224), ARGUMENTS.keep / f"{name}.onnx"
        torch.onnx.export(model, (x,), path, input_names=["x"], output_names=["y"], opset_version=17, dynamo=False)
        model, on_gpu = model.cuda(), x.cuda()
        ours_us = run(path, {"x": x.numpy()}, "y", model(on_gpu).cpu().numpy())
        for baseline, theirs_us in zip(("PyTorch", "PyTorch's CUDA graph"), time_torch(torch, lambda: model(on_gpu))):
            show(name, ours_us, baseline, theirs_us)


def compare_operators(torch):
    a, b = torch.rand(4096, 4096).cuda(), torch.rand(4096, 4096).cuda()
    ours_us = run_nodes([{"op": "MatMul", "args": ["a", "b"], "results": ["y"]}], {"a": a.cpu().numpy(), "b": b.cpu().numpy()},
                        (a @ b).cpu().numpy())
    show("4096³ product", ours_us, "cuBLAS", time_torch(torch, lambda: a @ b)[0])

    small, names = torch.ones(256).cuda(), ["x", *(f"t{i}" for i in range(999)), "y"]
    total = small.clone()
    ours_us = run_nodes([{"op": "Add", "args": [before, "x"], "results": [after]} for before, after in zip(names, names[1:])],
                        {"x": np.ones(256, np.float32)}, np.full(256, 1001.0))
    show("1,000 additions", ours_us, "a CUDA graph", time_torch(torch, lambda: [total.add_(small) for _ in range(1000)])[1])

    x = np.random.default_rng(1).random(1 << 27, np.float32)
    nodes = [{"op": "Mul", "args": ["x", "x"], "results": ["t"]}, {"op": "Sigmoid", "args": ["t"], "results": ["y"]}]
    copy = [{"kernel": "copy", "args": ["x", "y"], "size": [65536, x.size // 4 // 65536]}]
    show("512 MiB elementwise", run_nodes(nodes, {"x": x}, 1 / (1 + np.exp(-x * x))), "a copy kernel",
         run_nodes(copy, {"x": x}, x, {"copy": {"source": COPY}}))


def compare_on_cpu(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = len(os.sched_getaffinity(0)), 3
    runtime = onnxruntime.InferenceSession(path, options)
    inputs = {value.name: np.random.default_rng(1).random(value.shape, np.float32) for value in runtime.get_inputs()}
    ours_us = run(path, inputs, runtime.get_outputs()[0].name, runtime.run(None, inputs)[0], "cpu", 31)
    show(Path(path).stem, ours_us, f"ONNX Runtime on {options.intra_op_num_threads} threads",
         median_us(lambda: runtime.run(None, inputs), 31))


def compare_on_gpu():
    import torch

    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.set_grad_enabled(False)
    torch.manual_seed(1)
    compare_networks(torch)
    compare_operators(torch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        FOLDER, parser = Path(folder), argparse.ArgumentParser(description=__doc__)
        parser.add_argument("--inspect", default="build/tools/gsched-inspect")
        parser.add_argument("--cpu", metavar="MODEL")
        parser.add_argument("--keep", type=Path, default=FOLDER, metavar="FOLDER", help="where the exported models stay")
        ARGUMENTS = parser.parse_args()
        print(f"{'':20} {'gsched':>13} {'baseline':>13}  ratio")
        compare_on_cpu(ARGUMENTS.cpu) if ARGUMENTS.cpu else compare_on_gpu()
