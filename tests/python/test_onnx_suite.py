"""ONNX's own tests of the standard operators, from Debian's libonnx-testdata, on both backends."""

import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx_support import GLib, Gsched, infer

SUITE = Path("/usr/share/libonnx-testdata/data/node")
OPERATORS = set(Gsched.list_operators())
FLOAT, INT64, SMALL = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, (onnx.TensorProto.INT32, onnx.TensorProto.UINT8)

# Their expected values disagree with the specification's formula, and with ONNX Runtime.
DISPUTED = ("test_resize_downsample_scales_cubic_align_corners", "test_resize_downsample_scales_linear_align_corners")
REFUSED = ("test_pow_types_float32_int64", "test_pow_types_int", "test_pow_types_int32_float32", "test_pow_types_int32_int32",
           "test_maxpool_2d_uint8")


def read(folder, kind, values):
    return {value.name: numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{kind}_{index}.pb"))
            for index, value in enumerate(values)}


def matches(folder, graph):
    def have_types(values, *types):
        return all(value.type.tensor_type.elem_type in types for value in values)

    return (all(node.op_type in OPERATORS for node in graph.node) and "training" not in folder.name and folder.name not in DISPUTED
            and have_types(graph.output, FLOAT, *SMALL) and have_types(graph.input, FLOAT, INT64, *SMALL))


class Suite(unittest.TestCase):
    def check(self, device):
        graphs = {folder: onnx.load(folder / "model.onnx").graph for folder in sorted(SUITE.iterdir())}
        chosen = [folder for folder, graph in graphs.items() if matches(folder, graph)]
        self.assertGreater(len(chosen), 275)
        for folder in chosen:
            inputs, outputs = read(folder, "input", graphs[folder].input), read(folder, "output", graphs[folder].output)
            with self.subTest(folder.name):
                if folder.name in REFUSED:
                    self.assertRaisesRegex(GLib.Error, "It takes f32", infer, folder / "model.onnx", inputs, outputs, device)
                    continue
                for got, expected in zip(infer(folder / "model.onnx", inputs, outputs, device), outputs.values()):
                    self.assertEqual((got.dtype, got.shape), (expected.dtype, expected.shape))
                    np.testing.assert_allclose(got, expected, rtol=1e-3, atol=1e-5)

    def test_the_cpu_passes(self):
        self.check("cpu")

    def test_the_gpu_passes(self):
        self.check("gpu0")
