"""The rows of operators.py that stand beside PyTorch on an NVIDIA GPU. Without one, PyTorch runs on the CPU."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import operators_networks as networks
import torch
from operators_bench import MIB, Row, find_error

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
LONG_ROW = 1 << 24
MAX_HALF_MEMORY, PRODUCT_TARGET = 0.6, 1.1
PRODUCT = [{"op": "MatMul", "args": ["a", "b"], "results": ["y"]}]
FORMULA = [{"op": "Mul", "args": ["x", "x"], "results": ["t"]}, {"op": "Sigmoid", "args": ["t"], "results": ["y"]}]
COPY = """#version 450
layout (local_size_x = 256) in;
layout (binding = 0) readonly buffer X { vec4 x[]; };
layout (binding = 1) writeonly buffer Y { vec4 y[]; };
void main () { uint i = gl_GlobalInvocationID.y * 65536 + gl_GlobalInvocationID.x; y[i] = x[i]; }"""


def to_numpy(tensor):
    return tensor.cpu().numpy()


def time_torch(bench, func):
    """As a CUDA graph, from its launch until the host knows that it is done."""
    if DEVICE == "cpu":
        return bench.time(func)

    # Libraries allocate when they are first called, which a capture does not allow.
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):
            func()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        func()
    return bench.time(lambda: (graph.replay(), torch.cuda.synchronize()))


def compare_network(network, make_input, precision, target, bench, name):
    """The values of both precisions are compared with PyTorch's in f32."""
    torch.manual_seed(2)
    x = make_input(bench.arguments.shrink)
    model, on_device = networks.load(network, bench.arguments.keep).to(DEVICE), x.to(DEVICE)
    expected, baseline = to_numpy(model(on_device)), "PyTorch f32"
    if precision == "half":
        model, on_device = model.half(), on_device.half() if x.is_floating_point() else on_device
        baseline = f"PyTorch f16, whose own error is {find_error([to_numpy(model(on_device))], [expected]):.1e}"

    theirs_us = time_torch(bench, lambda: model(on_device))
    bench.run(name, bench.arguments.keep / f"{network}.onnx", {"x": x.numpy()}, {"y": expected}, theirs_us, precision)
    bench.show(name, theirs_us, baseline, target)


def time_product_by_hand(bench, a, b, about_us):
    side = len(a)
    kernel = {"glsl": str(Path(__file__).resolve().parent / "product.comp"), "defines": {"SIDE": side}}
    node = {"kernel": "product", "args": ["a", "b", "y"], "size": [side, side // 128]}
    return bench.run_nodes("product-by-hand", [node], {"a": to_numpy(a), "b": to_numpy(b.T.contiguous())},
                           to_numpy(a.float() @ b.float()), about_us, {"product": kernel}).median_us


def compare_product(n_rows, n_columns, dtype, bench, name):
    depth = 4096 // bench.arguments.shrink
    a = torch.randn(min(n_rows, depth), depth).to(DEVICE, dtype)
    b = torch.randn(depth, min(n_columns, depth)).to(DEVICE, dtype)
    theirs_us = time_torch(bench, lambda: a @ b)
    result = bench.run_nodes(name, PRODUCT, {"a": to_numpy(a), "b": to_numpy(b)}, to_numpy(a.float() @ b.float()), theirs_us)
    bench.show(name, theirs_us, f"cuBLAS; gsched does {2 * a.numel() * b.shape[1] / result.median_us / 1e6:.1f} TFLOP/s")
    if dtype == torch.float16 and DEVICE == "cuda":
        bench.show(name, time_product_by_hand(bench, a, b, theirs_us), "product.comp", PRODUCT_TARGET)


def compare_dot(bench, name):
    ones = torch.ones((1 << 25) // bench.arguments.shrink, device=DEVICE)
    theirs_us = time_torch(bench, lambda: ones @ ones)
    bench.run_nodes(name, PRODUCT, {"a": to_numpy(ones), "b": to_numpy(ones)}, np.array(len(ones)), theirs_us)
    bench.show(name, theirs_us, "cuBLAS")


def compare_additions(bench, name):
    ones, names = torch.ones(256, device=DEVICE), ["x", *(f"t{i}" for i in range(999)), "y"]
    total = ones.clone()
    additions = [{"op": "Add", "args": [before, "x"], "results": [after]} for before, after in zip(names, names[1:])]
    theirs_us = time_torch(bench, lambda: [total.add_(ones) for _ in additions])
    bench.run_nodes(name, additions, {"x": to_numpy(ones)}, np.full(256, 1001.0), theirs_us)
    bench.show(name, theirs_us, "PyTorch")


def compare_elementwise(bench, name):
    n_rows, about_us = 512 // bench.arguments.shrink, 10000
    x = np.random.default_rng(1).random(n_rows * 65536 * 4, np.float32)
    copy = [{"kernel": "copy", "args": ["x", "y"], "size": [65536, n_rows]}]
    bench.run_nodes(name, FORMULA, {"x": x}, 1 / (1 + np.exp(-x * x)), about_us)
    bench.show(name, bench.run_nodes("copy", copy, {"x": x}, x, about_us, {"copy": {"source": COPY}}).median_us, "a copy kernel")


def compare_sort(has_indices, bench, name):
    """torch.sort always finds the indices too."""
    x = torch.randn(LONG_ROW // bench.arguments.shrink).to(DEVICE)
    values, indices = torch.sort(x, stable=True)
    wanted = {"y": to_numpy(values)}
    if has_indices:
        wanted["i"] = to_numpy(indices)
    tensors = {key: {"dtype": array.dtype.name, "shape": array.shape, "role": "output"} for key, array in wanted.items()}
    tensors["x"] = {"dtype": "f32", "shape": [len(x)], "role": "input"}
    nodes = [{"op": "TopK", "args": ["x"], "results": ["y", "i"], "attributes": {"k": len(x), "largest": 0}}]
    path = bench.scratch / f"{name}.json"
    path.write_text(json.dumps({"gsched": 1, "tensors": tensors, "nodes": nodes}))

    theirs_us = time_torch(bench, lambda: torch.sort(x))
    bench.run(name, path, {"x": to_numpy(x)}, wanted, theirs_us, max_error=1e-12)
    bench.show(name, theirs_us, "torch.sort", 2.0)


def compare_cumsum(bench, name):
    x = torch.rand(LONG_ROW // bench.arguments.shrink).to(DEVICE)
    nodes = [{"op": "CumSum", "args": ["x"], "results": ["y"], "attributes": {"axis": 0}}]
    theirs_us = time_torch(bench, lambda: torch.cumsum(x, 0))
    bench.run_nodes(name, nodes, {"x": to_numpy(x)}, to_numpy(torch.cumsum(x.double(), 0)), theirs_us)
    bench.show(name, theirs_us, "torch.cumsum", 2.0)


def show_memory(bench):
    """For each network that has run in both precisions."""
    for name, half in bench.results.items():
        exact = bench.results.get(name.replace("-half", "-exact")) if name.endswith("-half") else None
        if exact is not None and exact.peak_bytes > 0:
            ratio = half.peak_bytes / exact.peak_bytes
            print(f"{name:24} {half.peak_bytes / MIB:7.1f} MiB {exact.peak_bytes / MIB:7.1f} MiB {ratio:6.2f} "
                  f"{bench.judge(ratio, MAX_HALF_MEMORY):>11} {'':8}  the device's peak memory with exact")


def make_rows(name, network, make_input, half_target, exact_target=1.0):
    return {f"{name}-{precision}": Row(partial(compare_network, network, make_input, precision, target), network)
            for precision, target in (("half", half_target), ("exact", exact_target))}


def make_one_picture(shrink):
    return networks.make_pictures(1)


ROWS = {
    "product-f16": Row(partial(compare_product, 4096, 4096, torch.float16)),
    **make_rows("upscaler", "upscaler", lambda shrink: networks.make_pictures(1, 540 // shrink, 960 // shrink), 1.6),
    **make_rows("resnet50x32", "resnet50_any_size",
                lambda shrink: networks.make_pictures(max(32 // shrink, 1), 224 // min(shrink, 4), 224 // min(shrink, 4)), 1.8),
    **make_rows("vit", "vit", make_one_picture, 1.5),
    **make_rows("bert", "bert", lambda shrink: networks.make_tokens(128), 1.0),
    **make_rows("resnet50", "resnet50", make_one_picture, 0.6),
    **make_rows("mobilenet", "mobilenet", make_one_picture, 0.45),
    **make_rows("efficientnet", "efficientnet", make_one_picture, None),
    **make_rows("lstm", "lstm", lambda shrink: networks.make_sequence(100), 1.5, None),
    "sort": Row(partial(compare_sort, False)),
    "sort-and-indices": Row(partial(compare_sort, True)),
    "cumsum": Row(compare_cumsum),
}

FURTHER_ROWS = {
    **make_rows("squeezenet", "squeezenet", make_one_picture, None),
    **make_rows("densenet", "densenet", make_one_picture, None),
    "product-f32": Row(partial(compare_product, 4096, 4096, torch.float32)),
    "vector-by-matrix": Row(partial(compare_product, 1, 4096, torch.float32)),
    "matrix-by-vector": Row(partial(compare_product, 4096, 1, torch.float32)),
    "dot": Row(compare_dot),
    "additions": Row(compare_additions),
    "elementwise": Row(compare_elementwise),
}
