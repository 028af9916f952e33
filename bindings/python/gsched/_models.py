# SPDX-License-Identifier: LGPL-2.1-or-later
"""ONNX models and graph files as functions of arrays. A call adds the model to the graph of the work around it."""

from __future__ import annotations

import functools
import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Mapping, Sequence

import numpy as np
from gi.overrides._gsched_values import member

import gsched as gs
from gsched._lazy import evaluation
from gsched._lazy.devices import as_device
from gsched._lazy.dtypes import NAMES, find_dtype
from gsched._lazy.emitter import Emitter
from gsched._lazy.library import GLib, Gsched, checking_arguments, convert_error
from gsched._lazy.nodes import Node, Shape, Type, buffer_leaf, list_types
from gsched._operands import as_array, new_array, one_or_tuple
from gsched._shapes import describe_tensors

if TYPE_CHECKING:
    from gsched._array import Array

# In an expression, a word that is not a function.
_NAME = re.compile(r"[^\W\d]\w*\b(?! ?\()")
# What a model's names start with in a graph of its own.
_ALONE = "model"


def _list_ports(graph: Any, role: Any) -> dict[str, Any]:
    return {tensor.get_name(): tensor for tensor in graph.list_tensors() if tensor.get_role() == role}


@dataclass(frozen=True)
class _Inference:
    """A call of a model, as an operation."""

    model: Model
    types: tuple[Type, ...]  # of its results

    def emit(self, emitter: Emitter, args: list[Any]) -> list[Any]:
        results = [emitter.graph.add_temporary(None, NAMES[dtype], shape) for dtype, shape in self.types]
        self.model._add_to(emitter, args, results, f"model{len(emitter.graph.list_operations())}")
        return results


class Model:
    """What `load()` gives. `inputs` and `outputs` are their names, in order."""

    def __init__(self, graph: Any, name: str, n_bytes: int, is_graph_file: bool, precision: Any) -> None:
        self._graph, self._name, self._n_bytes, self._is_graph_file = graph, name, n_bytes, is_graph_file
        self._precision = precision
        self._parameters = set(graph.list_params())
        self._ports = _list_ports(graph, Gsched.Role.INPUT)
        self._n_operations = len(graph.list_operations())
        self._infer = functools.lru_cache(maxsize=256)(self._infer_anew)
        self._compile = functools.lru_cache(maxsize=4)(self._compile_anew)
        self.inputs = tuple(self._ports)
        self.outputs = tuple(_list_ports(graph, Gsched.Role.OUTPUT))

    def __repr__(self) -> str:
        return f"<gsched model {self._name}({', '.join(self.inputs)}) -> {', '.join(self.outputs)}>"

    def _add_to(self, emitter: Emitter, args: Sequence[Any], results: Sequence[Any], prefix: str) -> None:
        """Without results its outputs become the graph's."""
        n_before = len(emitter.graph.list_operations())
        # A graph file may update its inputs, and an operand never changes.
        if self._is_graph_file:
            args = [emitter.add_variable(arg) for arg in args]
        emitter.graph.add_graph(prefix, self._graph, [*self.inputs, *self.outputs[:len(results)]], [*args, *results])
        emitter.n_weight_bytes += self._n_bytes
        # A graph file's operations are not pinned, since its shaders could not run on the CPU.
        if emitter.pin is not None and not self._is_graph_file:
            for operation in emitter.graph.list_operations()[n_before:]:
                emitter.place(operation)

    def _add_alone(self, emitter: Emitter, types: Sequence[Type]) -> list[Any]:
        """Gives the tensors of its outputs."""
        with checking_arguments():
            self._add_to(emitter, [emitter.add_input(f"x{place}", *one) for place, one in enumerate(types)], [], _ALONE)
        return [emitter.graph.get_tensor(f"{_ALONE}.{name}") for name in self.outputs]

    def _check_shapes(self, shapes: Sequence[Shape]) -> None:
        known: dict[str, int] = {}  # the named dimensions, as the first input that has each sets it
        for (name, port), shape in zip(self._ports.items(), shapes):
            lengths = port.dup_shape()
            if len(lengths) != len(shape):
                raise ValueError(f"The input “{name}” has the shape ({', '.join(lengths)}), and {shape} was given")
            wanted = [int(text) if text.isdigit() else known.setdefault(text, given) for text, given in zip(lengths, shape)]
            if tuple(wanted) != shape:
                described = [f"{text}={known[text]}" if text in known else text for text in lengths]
                raise ValueError(f"The input “{name}” has the shape ({', '.join(described)}), and {shape} was given")

    def _infer_anew(self, types: tuple[Type, ...]) -> _Inference | None:
        """Gives None if the data decides a length."""
        self._check_shapes([shape for _, shape in types])
        emitter = Emitter()
        outputs = self._add_alone(emitter, types)
        if any(_NAME.search(length) for tensor in emitter.graph.list_tensors() for length in tensor.dup_shape()):
            return None
        # An output's lengths may be expressions, such as "2 * 3". An operator's result has them as numbers.
        with checking_arguments():
            return _Inference(self, describe_tensors([emitter.apply("Identity", tensor) for tensor in outputs], self._name))

    def _compile_anew(self, device: gs.Device, types: tuple[Type, ...]) -> tuple[Any, list[str]]:
        emitter = Emitter(device._pin)
        names = [tensor.get_name() for tensor in self._add_alone(emitter, types)]
        return device.context.compile(emitter.graph, precision=self._precision), names

    def _run_now(self, arrays: Sequence[Array], parameters: Mapping[str, Any]) -> list[Node]:
        """Runs it as a plan of its own."""
        tied = next((x._variable.node.device for x in arrays if x._variable.node.device is not None), None)
        device = tied or gs.default_device()
        nodes = [new_array(x._node, device)._node for x in arrays]
        try:
            evaluation.wait(nodes)
        except evaluation.NoValueError:
            raise TypeError(f"{self} cannot be traced: it runs at once in half precision, with parameters, or where its data "
                            "decides a length. Call it outside jit, while_loop and cond") from None
        try:
            plan, names = self._compile(device, list_types(nodes))
            buffers = {f"x{place}": node.buffer for place, node in enumerate(nodes)}
            run = plan.submit(buffers | {f"{_ALONE}.{name}": value for name, value in parameters.items()})
            run.wait()
        except GLib.Error as error:
            raise convert_error(error) from None
        return [buffer_leaf(buffer, device, find_dtype(buffer.dtype), buffer.shape, tied) for buffer in map(run.get_output, names)]

    def _read_input(self, name: str, x: Any) -> Array:
        """Floats are rounded to the model's type, and integers widened."""
        dtype = find_dtype(self._ports[name].get_dtype())
        given = as_array(x).dtype if isinstance(x, (gs.Array, np.ndarray)) else dtype
        if not np.can_cast(given, dtype, "same_kind" if given.kind == "f" else "safe"):
            raise TypeError(f"The input “{name}” is {dtype}, and {given} was given: use astype()")
        return as_array(x, dtype)

    def __call__(self, *arrays: Any, **named: Any) -> Any:
        """Takes the inputs in order or by name, and a graph file's parameters by name. Gives the output, or a tuple of them."""
        parameters = {name: named.pop(name) for name in list(named) if name in self._parameters and name not in self.inputs}
        given = dict(zip(self.inputs, arrays)) | named
        if len(arrays) + len(named) != len(self.inputs) or given.keys() != set(self.inputs):
            raise TypeError(f"{self} takes each of its inputs once, and {len(arrays)} came in order and {list(named)} by name")
        inputs = [self._read_input(name, given[name]) for name in self.inputs]

        inference = self._infer(tuple([(x.dtype, x.shape) for x in inputs]))
        # The work around it must not share its precision, and parameters are given to a run.
        if inference is None or parameters or self._precision != Gsched.Precision.EXACT:
            results = self._run_now(inputs, parameters)
        else:
            results = evaluation.record_list(inference, [x._node for x in inputs], inference.types, self._n_operations)
        return one_or_tuple([new_array(node) for node in results])


def _make_options(values: Mapping[str, Any]) -> Any:
    options = Gsched.PlanOptions()
    for name, value in values.items():
        options.set_input(name, as_device("cpu").context.from_numpy(value))
    return options


def load(path: str | os.PathLike[str], /, *, precision: str = "exact", examples: Mapping[str, Any] | None = None) -> Model:
    """Makes an ONNX model, or a graph file that ends in .json, callable on arrays.

    With `precision="half"`, its f32 operators on a GPU store and multiply in f16.

    `examples` has values of a model's inputs by name, for one that cannot be loaded without. An input that decides a shape or a
    branch, such as a sample rate, then keeps that value, and a length that decides one is fixed.
    """
    name, n_bytes = os.fspath(path), os.path.getsize(path)
    is_graph_file = name.lower().endswith(".json")
    if is_graph_file and examples:
        raise TypeError("A graph file takes no examples of its inputs")
    with checking_arguments():
        if is_graph_file:
            graph = Gsched.Graph.new_from_file(name)
        else:
            graph = Gsched.Graph.new_from_onnx(name, _make_options(examples or {}))
    return Model(graph, os.path.basename(name), n_bytes, is_graph_file, member(Gsched.Precision, precision, "precision"))
