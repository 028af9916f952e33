"""Makes and runs small ONNX models."""

import gi
import numpy as np
import onnx
from onnx import helper, numpy_helper
from support import FolderCase

gi.require_version("Gsched", "1")
from gi.repository import Gio, GLib, Gsched  # noqa: E402

__all__ = ["CONTEXTS", "Gio", "GLib", "Gsched", "ModelCase", "infer", "load", "make_graph", "make_model", "node", "run_graph"]

CONTEXTS = {device: Gsched.Context.new_for_devices([device]) for device in ("cpu", "gpu0")}


def split(names):
    return names.split(",") if names else []


def node(op, inputs, outputs, **attributes):
    return helper.make_node(op, split(inputs), split(outputs), **attributes)


def declare(name, given):
    """An input is given as a float shape, or as an array whose type and shape it has."""
    if isinstance(given, (np.ndarray, np.generic)):
        return helper.make_tensor_value_info(name, numpy_helper.from_array(np.asarray(given)).data_type, given.shape)
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, given)


def make_graph(nodes, inputs, outputs, **weights):
    """A subgraph's inputs are just names."""
    if isinstance(inputs, str):
        declared = [helper.make_empty_tensor_value_info(name) for name in split(inputs)]
    else:
        declared = [declare(name, given) for name, given in inputs.items()]
    return helper.make_graph(nodes, "test", declared, [helper.make_empty_tensor_value_info(name) for name in split(outputs)],
                             [numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()])


def make_model(nodes, inputs, outputs="y", opset=21, **weights):
    return helper.make_model(make_graph(nodes, inputs, outputs, **weights), opset_imports=[helper.make_opsetid("", opset)])


def make_options(inputs, device):
    options = Gsched.PlanOptions()
    for name, array in inputs.items():
        options.set_input(name, CONTEXTS[device].from_numpy(np.asarray(array)))
    return options


def load(path, inputs):
    return Gsched.Graph.new_from_onnx(path, make_options(inputs, "cpu"))


def run_graph(graph, inputs, outputs, device="cpu"):
    run = CONTEXTS[device].compile(graph, make_options(inputs, device)).submit()
    return [run.get_output(name).to_numpy() for name in outputs]


def infer(path, inputs, outputs, device="cpu"):
    return run_graph(load(path, inputs), inputs, outputs, device)


class ModelCase(FolderCase):
    def save(self, *args, more=b"", **keywords):
        """`more` holds further fields of the model."""
        (self.folder / "model.onnx").write_bytes(make_model(*args, **keywords).SerializeToString() + more)
        return self.folder / "model.onnx"

    def refused(self, path, *patterns):
        with self.assertRaises(GLib.Error) as caught:
            Gsched.Graph.new_from_onnx(path)
        for pattern in patterns:
            self.assertIn(pattern, caught.exception.message)
