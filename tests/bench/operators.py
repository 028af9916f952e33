#!/usr/bin/env python3
"""Times operators and networks beside PyTorch on an NVIDIA GPU, or one model on the CPU beside ONNX Runtime."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

N_RUNS = 101
MAX_ERROR = 5e-4
MIB = 1 << 20
FAILURES = []
COPY = """#version 450
layout (local_size_x = 256) in;
layout (binding = 0) readonly buffer X { vec4 x[]; };
layout (binding = 1) writeonly buffer Y { vec4 y[]; };
void main () { uint i = gl_GlobalInvocationID.y * 65536 + gl_GlobalInvocationID.x; y[i] = x[i]; }"""
FORMULA = {"gsched": 1, "tensors": {"x": {"dtype": "f32", "shape": [1, 3, "height", "width"], "role": "input"},
                                    "y": {"dtype": "f32", "shape": [1, 3, "height", "width"], "role": "output"}},
           "nodes": [{"op": "Mul", "args": ["x", "x"], "results": ["t"]}, {"op": "Sigmoid", "args": ["t"], "results": ["y"]}]}


def median_us(func, count=N_RUNS):
    times = []
    for _ in range(count + 10):
        start = time.perf_counter()
        func()
        times.append((time.perf_counter() - start) * 1e6)
    return statistics.median(times[10:])


def read_report(*words, cache=None):
    """What a program prints as JSON. gsched and the drivers keep their caches in the folder `cache`."""
    environment = dict(os.environ)
    if cache is not None:
        cache.mkdir(exist_ok=True)
        environment.update(XDG_CACHE_HOME=str(cache), __GL_SHADER_DISK_CACHE_PATH=str(cache))
    return json.loads(subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE, env=environment).stdout)


def run(path, inputs, output, expected, device=None, count=N_RUNS):
    """The median time of a graph or a model, whose result must be the expected one."""
    words = [ARGUMENTS.inspect, "run", path, "--device", device or ARGUMENTS.device, "-o", f"{output}={FOLDER}/y.npy"]
    for index, (name, array) in enumerate(inputs.items()):
        np.save(FOLDER / f"{index}.npy", array)
        words += ["-i", f"{name}={FOLDER}/{index}.npy"]
    report = read_report(*words, "--repeat", count, "--json")
    result = np.load(FOLDER / "y.npy")
    assert result.shape == expected.shape
    error = np.abs(result - expected).max() / np.abs(expected).max()
    print(f"{Path(path).stem:20} {report['median_us']:10.1f} µs, with an error of {error:.1e} of the largest value", flush=True)
    if not error <= MAX_ERROR:
        FAILURES.append(f"the values of {Path(path).stem}")

    if ARGUMENTS.profiles:
        with open(ARGUMENTS.profiles / f"{Path(path).stem}.txt", "w") as profile:
            subprocess.run([str(word) for word in words] + ["--repeat", "11", "--profile"], check=True, stdout=profile)
    return report["median_us"]


def run_nodes(name, nodes, inputs, expected, kernels=None):
    tensors = {name: {"dtype": "f32", "shape": array.shape, "role": "input"} for name, array in inputs.items()}
    tensors["y"] = {"dtype": "f32", "shape": expected.shape, "role": "output"}
    path = FOLDER / f"{name}.json"
    path.write_text(json.dumps({"gsched": 1, "kernels": kernels or {}, "tensors": tensors, "nodes": nodes}))
    return run(path, inputs, "y", expected)


def show(name, ours_us, baseline, theirs_us):
    print(f"{name:20} {ours_us:10.1f} µs {theirs_us:10.1f} µs {ours_us / theirs_us:6.2f}  {baseline}", flush=True)


# PyTorch's side

def import_torch():
    import torch

    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.set_grad_enabled(False)
    torch.manual_seed(1)
    return torch


def time_torch(func):
    """Called one by one, and as a CUDA graph."""
    torch = import_torch()
    eager_us = median_us(lambda: (func(), torch.cuda.synchronize()))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        func()
    return eager_us, median_us(lambda: (graph.replay(), torch.cuda.synchronize()))


def make_network(name):
    """A network of torchvision with random weights, which keep the signal alive so that a wrong result shows."""
    import torchvision

    torch = import_torch()
    model = getattr(torchvision.models, name)()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
        if isinstance(module, torch.nn.Linear) and not module.weight.any():
            torch.nn.init.normal_(module.weight, std=0.02)
    model.train()(torch.rand(2, 3, 224, 224))
    return model.eval()


def export(name, model, inputs, **options):
    path = ARGUMENTS.keep / f"{name}.onnx"
    options = options or {"opset_version": 17, "dynamo": False}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import_torch().onnx.export(model, tuple(inputs.values()), path, input_names=list(inputs), output_names=["y"], **options)
    return path


def compare_model(name, model, inputs, **options):
    path = export(name, model, inputs, **options)
    model, on_gpu = model.cuda(), [value.cuda() for value in inputs.values()]
    ours_us = run(path, {key: value.numpy() for key, value in inputs.items()}, "y", model(*on_gpu).cpu().numpy())
    for baseline, theirs_us in zip(("PyTorch", "PyTorch's CUDA graph"), time_torch(lambda: model(*on_gpu))):
        show(name, ours_us, baseline, theirs_us)


def find_resnet():
    """ResNet-50 for pictures of any size."""
    path = ARGUMENTS.keep / "resnet50-any-size.onnx"
    if not path.exists():
        export(path.stem, make_network("resnet50"), {"x": import_torch().rand(1, 3, 224, 224)}, opset_version=17, dynamo=False,
               dynamic_axes={"x": {2: "height", 3: "width"}})
    return path


def find_formula():
    (FOLDER / "formula.json").write_text(json.dumps(FORMULA))
    return FOLDER / "formula.json"


# The sections

def compare_network(name, **options):
    compare_model(name, make_network(name), {"x": import_torch().rand(1, 3, 224, 224)}, **options)


def compare_bert():
    import transformers

    torch = import_torch()

    class Bert(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.bert = transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False)

        def forward(self, tokens):
            return self.bert(input_ids=tokens).last_hidden_state

    compare_model("bert_base", Bert().eval(), {"tokens": torch.randint(1, 30000, (1, 128))}, dynamo=True, verbose=False)


def compare_operators():
    torch = import_torch()
    a, b = torch.rand(4096, 4096).cuda(), torch.rand(4096, 4096).cuda()
    product = [{"op": "MatMul", "args": ["a", "b"], "results": ["y"]}]
    for name, left, right in (("4096³ product", a, b), ("vector by 4096²", a[:1], b), ("4096² by vector", a, b[0][:, None])):
        ours_us = run_nodes(name, product, {"a": left.cpu().numpy(), "b": right.cpu().numpy()}, (left @ right).cpu().numpy())
        show(name, ours_us, "cuBLAS", time_torch(lambda: left @ right)[0])

    ones = torch.ones(1 << 25).cuda()
    ours_us = run_nodes("dot", product, {"a": ones.cpu().numpy(), "b": ones.cpu().numpy()}, np.array(2.0**25))
    show("2²⁵ dot product", ours_us, "cuBLAS", time_torch(lambda: ones @ ones)[0])

    small, names = torch.ones(256).cuda(), ["x", *(f"t{i}" for i in range(999)), "y"]
    total = small.clone()
    additions = [{"op": "Add", "args": [before, "x"], "results": [after]} for before, after in zip(names, names[1:])]
    ours_us = run_nodes("additions", additions, {"x": np.ones(256, np.float32)}, np.full(256, 1001.0))
    show("1,000 additions", ours_us, "a CUDA graph", time_torch(lambda: [total.add_(small) for _ in range(1000)])[1])

    x = np.random.default_rng(1).random(1 << 27, np.float32)
    copy = [{"kernel": "copy", "args": ["x", "y"], "size": [65536, x.size // 4 // 65536]}]
    show("512 MiB elementwise", run_nodes("elementwise", FORMULA["nodes"], {"x": x}, 1 / (1 + np.exp(-x * x))), "a copy kernel",
         run_nodes("copy", copy, {"x": x}, x, {"copy": {"source": COPY}}))


def measure_start():
    path, cache = find_resnet(), FOLDER / "start-cache"
    for caches in ("cold", "warm", "warm"):
        start_us = time.monotonic() * 1e6
        report = read_report(ARGUMENTS.models, "first", ARGUMENTS.device, path, cache=cache)
        print(f"ResNet-50's first result, {caches} caches: {(report['end_us'] - start_us) / 1e3:.0f} ms, of which "
              f"{report['compile_us'] / 1e3:.0f} compiling; {report['shaders']} shaders", flush=True)

    # The second run has warm caches, so that the compilers' memory does not count.
    for _ in range(2):
        report = read_report(ARGUMENTS.models, "loading", ARGUMENTS.device, path, find_formula(), cache=cache)
    weights = path.stat().st_size
    print(f"ResNet-50's peak memory over its {weights / MIB:.0f} MiB of weights: {report['loaded_bytes'] / weights:.2f} when "
          f"loaded, {report['run_bytes'] / weights:.2f} after a run", flush=True)


def measure_sizes():
    for name, path in (("A formula", find_formula()), ("ResNet-50", find_resnet())):
        report = read_report(ARGUMENTS.models, "sizes", ARGUMENTS.device, path, ARGUMENTS.sizes, cache=FOLDER / path.stem)
        print(f"{name} at a new size: {report['median_us'] / 1e3:.2f} ms. {report['first_shaders']} shaders at the first size, and "
              f"{report['later_shaders']} at {report['compiling_sizes']} of the others. {report['early_bytes'] / MIB:.0f} MiB "
              f"after {ARGUMENTS.sizes // 10} sizes, {report['last_bytes'] / MIB:.0f} after {ARGUMENTS.sizes}", flush=True)


SECTIONS = {
    "squeezenet": lambda: compare_network("squeezenet1_1"),
    "mobilenet": lambda: compare_network("mobilenet_v2"),
    "resnet": lambda: compare_network("resnet50"),
    "densenet": lambda: compare_network("densenet121"),
    "operators": compare_operators,
    "start": measure_start,
    "sizes": measure_sizes,
    "vit": lambda: compare_network("vit_b_16", dynamo=True, verbose=False),
    "bert": compare_bert,
}


def compare_on_cpu(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = len(os.sched_getaffinity(0)), 3
    runtime = onnxruntime.InferenceSession(path, options)
    inputs = {value.name: np.random.default_rng(1).random(value.shape, np.float32) for value in runtime.get_inputs()}
    ours_us = run(path, inputs, runtime.get_outputs()[0].name, runtime.run(None, inputs)[0], "cpu", 31)
    show(Path(path).stem, ours_us, f"ONNX Runtime on {options.intra_op_num_threads} threads",
         median_us(lambda: runtime.run(None, inputs), 31))


def run_sections(names):
    """A section that fails does not keep the others from running."""
    for name in names:
        start = time.monotonic()
        try:
            SECTIONS[name]()
        except Exception:
            traceback.print_exc(limit=-3)
            FAILURES.append(name)
        print(f"({name}: {time.monotonic() - start:.0f} s)", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        FOLDER, parser = Path(folder), argparse.ArgumentParser(description=__doc__)
        parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"some of {', '.join(SECTIONS)}; all by default")
        parser.add_argument("--inspect", default="build/tools/gsched-inspect")
        parser.add_argument("--models", default="build/tests/bench/gsched-bench-models")
        parser.add_argument("--device", default="gpu0")
        parser.add_argument("--sizes", type=int, default=1000, metavar="COUNT", help="how many sizes that section compiles")
        parser.add_argument("--cpu", metavar="MODEL")
        parser.add_argument("--keep", type=Path, default=FOLDER, metavar="FOLDER", help="where the exported models stay")
        parser.add_argument("--profiles", type=Path, metavar="FOLDER", help="write each kernel's time there")
        ARGUMENTS = parser.parse_args()
        if not set(ARGUMENTS.sections) <= set(SECTIONS):
            parser.error(f"the sections are {', '.join(SECTIONS)}")

        print(f"{'':20} {'gsched':>13} {'baseline':>13}  ratio")
        if ARGUMENTS.cpu:
            compare_on_cpu(ARGUMENTS.cpu)
        else:
            run_sections(ARGUMENTS.sections or SECTIONS)
        if FAILURES:
            sys.exit(f"Failed: {', '.join(FAILURES)}")
