"""Makes and runs small ONNX models."""

import gi
import numpy as np
import onnx
from onnx import helper, numpy_helper

gi.require_version("Gsched", "1")
from gi.repository import GLib, Gsched  # noqa: E402

__all__ = ["CONTEXTS", "GLib", "Gsched", "infer", "make_model", "node"]

CONTEXTS = {device: Gsched.Context.new_for_devices([device]) for device in ("cpu", "gpu0")}


def node(op, inputs, outputs, **attributes):
    return helper.make_node(op, inputs.split(","), outputs.split(","), **attributes)


def make_model(nodes, inputs, outputs="y", opset=21, **weights):
    """The inputs are float shapes by name."""
    graph = helper.make_graph(nodes, "test",
                              [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name,
                               shape in inputs.items()],
                              [helper.make_empty_tensor_value_info(name) for name in outputs.split(",")],
                              [numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def infer(path, inputs, outputs, device="cpu"):
    context, options = CONTEXTS[device], Gsched.PlanOptions()
    for name, array in inputs.items():
        options.set_input(name, context.from_numpy(array))
    run = context.compile(Gsched.Graph.new_from_onnx(path, options), options).submit()
    return [run.get_output(name).to_numpy() for name in outputs]
