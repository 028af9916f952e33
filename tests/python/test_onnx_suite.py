"""ONNX's own tests of its operators: all on the CPU, and a sample on the GPU.

Those of onnx 1.21 are in the folder GSCHED_ONNX_CASES, which tests/fetch-onnx-cases fills. Debian's have older opsets.
"""

import os
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx_support import GLib, infer

NEWEST = Path(os.environ.get("GSCHED_ONNX_CASES", "/nonexistent"))
DEBIAN = Path("/usr/share/libonnx-testdata/data/node")
LEAST_SHARE = 0.95

# The types that NumPy has too.
TYPES = {getattr(onnx.TensorProto, name)
         for name in "BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 FLOAT16 FLOAT DOUBLE".split()}
OUT_OF_SCOPE = ("Bernoulli", "ImageDecoder", "Multinomial", "Optional", "Random", "Sequence", "SplitToSequence")
# Their expected values disagree with ONNX Runtime's.
DISPUTED = ("test_resize_downsample_scales_*_align_corners", "test_qlinearmatmul_?D_int8_*",
            "test_maxunpool_export_with_output_shape", "test_attention_4d_with_past_and_present_qk_matmul_bias_?d_mask_causal")
# This release alone expects NaN where the norm is 0.
if onnx.__version__.startswith("1.20."):
    DISPUTED += ("test_l2normalization_axis_0",)


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def is_in_scope(folder, graph):
    return (all(value.type.tensor_type.elem_type in TYPES for value in (*graph.input, *graph.output))
            and not any(node.domain or node.op_type.startswith(OUT_OF_SCOPE) for node in all_nodes(graph))
            and "training" not in folder.name and not any(map(folder.match, DISPUTED)))


def read(folder, kind, values):
    return {value.name: numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{kind}_{index}.pb"))
            for index, value in enumerate(values)}


def compare(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), f"{got.dtype}{got.shape}"
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(got, expected)
        return
    relative, absolute = (4e-3, 1e-3) if expected.dtype == np.float16 else (1e-3, 1e-4)
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    np.testing.assert_allclose(got.astype(float), expected.astype(float), relative, absolute * largest + 1e-7)


class Suite(unittest.TestCase):
    def check(self, suite, device, least, every=1):
        """A refusal only lowers the share that is right. A wrong value fails."""
        if not suite.is_dir():
            self.skipTest("GSCHED_ONNX_CASES does not name a folder from tests/fetch-onnx-cases, which needs micromamba")
        graphs = {path.parent: onnx.load(path).graph for path in sorted(suite.glob("*/model.onnx"))[::every]}
        chosen = {folder: graph for folder, graph in graphs.items() if is_in_scope(folder, graph)}
        refused, wrong = [], []

        for folder, graph in chosen.items():
            outputs = read(folder, "output", graph.output)
            try:
                results = infer(folder / "model.onnx", read(folder, "input", graph.input), outputs, device)
                for got, expected in zip(results, outputs.values()):
                    compare(got, expected)
            except GLib.Error as error:
                refused.append(f"{folder.name}: {error.message}")
            except AssertionError as error:
                wrong.append(f"{folder.name}: {error}")

        self.assertGreaterEqual(len(chosen), least)
        self.assertFalse(wrong, "\n".join(wrong))
        self.assertLessEqual(len(refused), (1 - LEAST_SHARE) * len(chosen), "\n".join(refused))

    def test_the_newest_pass_on_the_cpu(self):
        self.check(NEWEST, "cpu", 1400)

    def test_a_sample_of_the_newest_passes_on_the_gpu(self):
        self.check(NEWEST, "gpu0", 100, every=12)

    def test_debians_pass_on_the_cpu(self):
        self.check(DEBIAN, "cpu", 850)

    def test_a_sample_of_debians_passes_on_the_gpu(self):
        self.check(DEBIAN, "gpu0", 35, every=20)
