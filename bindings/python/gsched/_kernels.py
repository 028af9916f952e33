# SPDX-License-Identifier: LGPL-2.1-or-later
"""Users' shaders as functions of arrays. A call is recorded as any other operation is."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Mapping, Sequence

from numpy.typing import DTypeLike

import gsched as gs
from gsched._lazy.dtypes import F64, I64, U64
from gsched._lazy.emitter import Emitter
from gsched._lazy.evaluation import record_list
from gsched._lazy.library import GLib, Gsched, checking_arguments
from gsched._lazy.nodes import Node, Shape, Type, list_types
from gsched._numbers import WEAK_TYPES, number_node
from gsched._operands import as_array, find_type, is_list_of_arrays, one_or_tuple
from gsched._shapes import ShapeLike, as_shape

if TYPE_CHECKING:
    from gsched._array import Array


@dataclass(frozen=True)
class Launch:
    """Its operands are the arrays, and then the numbers of the parameters. Its results are the arrays that it writes."""

    kernel: Any
    arguments: tuple[str, ...]  # for each array: its binding's place, such as "0" or "2[1]", or its buffer reference's name
    written: tuple[int, ...]  # the places of those that it writes
    parameters: tuple[tuple[str, int], ...]  # each with its count of numbers
    size: Shape | None
    constants: tuple[tuple[str, Any], ...]
    samplers: tuple[tuple[str, tuple[tuple[str, Any], ...]], ...]

    def emit(self, emitter: Emitter, args: list[Any]) -> list[Any]:
        # An operand never changes, so the shader writes a copy.
        tensors = args[:len(self.arguments)]
        for place in self.written:
            tensors[place] = emitter.add_variable(tensors[place])

        # A parameter is text, with commas between the numbers of a vector.
        texts = (emitter.expressions[arg.get_name()] for arg in args[len(tensors):])
        values = {name: ",".join([next(texts) for _ in range(count)]) for name, count in self.parameters}

        # A buffer reference is a parameter too, whose value is a tensor.
        bindings = {}
        for name, tensor in zip(self.arguments, tensors):
            if name[0].isdigit():
                bindings[name] = tensor
            else:
                values[name] = tensor
        emitter.graph.add_kernel(self.kernel, bindings, size=self.size, constants=dict(self.constants), params=values,
                                 samplers={name: dict(properties) for name, properties in self.samplers})
        return [tensors[place] for place in self.written]


@functools.lru_cache(maxsize=256)
def _check_launch(launch: Launch, types: tuple[Type, ...]) -> None:
    """Adds it to a graph of its own, so that an error is raised by the call."""
    emitter = Emitter()
    n_arrays = len(launch.arguments)
    with checking_arguments():
        args = [emitter.add_input(f"x{place}", *types[place]) for place in range(n_arrays)]
        launch.emit(emitter, args + [emitter.add_number("0", dtype) for dtype, _ in types[n_arrays:]])


def _list_numbers(given: Any) -> list[Node]:
    """The numbers of a parameter, in types that lose none of their digits."""
    if isinstance(given, (list, tuple)):
        return [node for item in given for node in _list_numbers(item)]
    if type(given) not in WEAK_TYPES:
        if not hasattr(given, "tolist"):
            raise TypeError(f"A parameter takes a number or a list of them, and {type(given).__name__} was given")
        return _list_numbers(given.tolist())
    if find_type(given) is float:
        return [number_node(given, F64)]
    return [number_node(given, U64 if type(given) is int and given >= 1 << 63 else I64)]


class Kernel:
    """What `kernel()` gives."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled
        self._names = [compiled.get_arg_name(place) for place in range(compiled.get_n_args())]
        self._references = {name for name in compiled.list_params() if compiled.get_param_access(name)}

    def __repr__(self) -> str:
        return repr(self._compiled).replace("Gsched.Kernel", "gsched kernel")

    def _writes(self, name: str) -> bool:
        if name in self._references:
            return bool(self._compiled.get_param_access(name) & Gsched.Access.WRITE)
        return bool(self._compiled.get_arg_access(int(name.partition("[")[0])) & Gsched.Access.WRITE)

    def _match(self, positional: Sequence[Any], values: dict[str, Any]) -> dict[str, Any]:
        """Gives the arrays by the names that a `Launch` has for them, and takes them out of the values."""
        if len(positional) > len(self._names):
            raise TypeError(f"{self} takes {len(self._names)} arrays, and {len(positional)} were given")
        given = [*positional, *[values.pop(name, None) for name in self._names[len(positional):]]]

        arrays: dict[str, Any] = {}
        for place, x in enumerate(given):
            if is_list_of_arrays(x):
                arrays.update({f"{place}[{index}]": item for index, item in enumerate(x) if item is not None})
            elif x is not None or self._compiled.get_arg_access(place) == Gsched.Access.WRITE:
                arrays[str(place)] = x
        arrays.update({name: values.pop(name) for name in list(values) if name in self._references and gs.ndim(values[name]) > 0})
        return arrays

    def _complete(self, given: Mapping[str, Any], shape: ShapeLike | None, dtype: DTypeLike) -> dict[str, Array]:
        """Makes arrays of what is given, and of what is left out."""
        for name, x in given.items():
            if x is not None and self._writes(name) and not isinstance(x, gs.Array):
                raise TypeError(f"{self} writes an argument, and {type(x).__name__} would never see that: give asarray() of it")

        arrays = {name: as_array(x) for name, x in given.items() if x is not None}
        if not arrays and shape is None:
            raise TypeError(f"{self} has no array to take a shape from: give shape=")
        first = next(iter(arrays.values()), 0.0)
        return {name: arrays[name] if name in arrays else gs.zeros_like(first, dtype, shape=shape) for name in given}

    def _guess_size(self, arrays: Mapping[str, Array]) -> Shape | None:
        """None leaves it to the image that the shader writes."""
        blocks = {int(name): x for name, x in arrays.items() if name.isdigit()}
        if any(self._compiled.get_arg_kind(place) == Gsched.ArgKind.IMAGE and self._writes(str(place)) for place in blocks):
            return None
        counts = [x.nbytes // stride for place, x in blocks.items() if (stride := self._compiled.get_arg_stride(place))]
        has_more_axes = self._compiled.get_workgroup_size(1) > 1 or self._compiled.get_workgroup_size(2) > 1
        if not counts or has_more_axes:
            raise TypeError(f"{self} needs a size, such as size=(width, height)")
        return (max(counts),)

    def __call__(self, *arrays: Any, size: ShapeLike | None = None, shape: ShapeLike | None = None, dtype: DTypeLike = None,
                 constants: Mapping[str, Any] | None = None, samplers: Mapping[str, Mapping[str, Any]] | None = None,
                 params: Mapping[str, Any] | None = None, **values: Any) -> Any:
        """Takes an array for each binding, in order or by name, and the parameters by name or in `params`.

        It updates in place the arrays that the shader writes, and gives them: one as it is, and several as a tuple. One that is
        only written may be left out. It then starts as zeros, with `shape` and `dtype`, or else those of the first array.

        `size` counts the invocations. By default there is one for each texel of the image that is written, or else for each item of
        the longest array.
        """
        values.update(params or {})
        bound = self._complete(self._match(arrays, values), shape, dtype)
        invocations = self._guess_size(bound) if size is None else as_shape(size)
        return one_or_tuple(self._launch(bound, values, invocations, constants, samplers))

    def _launch(self, arrays: Mapping[str, Array], values: Mapping[str, Any], size: Shape | None,
                constants: Mapping[str, Any] | None, samplers: Mapping[str, Mapping[str, Any]] | None) -> list[Array]:
        numbers = {name: _list_numbers(value) for name, value in values.items()}
        written = {place: x for place, (name, x) in enumerate(arrays.items()) if self._writes(name)}
        # The plus makes an int of a bool, and takes a traced number's value.
        constant_texts = [(name, _list_numbers(+value)[0].number) for name, value in (constants or {}).items()]
        launch = Launch(
            kernel=self._compiled,
            arguments=tuple(arrays),
            written=tuple(written),
            parameters=tuple([(name, len(nodes)) for name, nodes in numbers.items()]),
            size=size,
            constants=tuple(constant_texts),
            samplers=tuple([(name, tuple(properties.items())) for name, properties in (samplers or {}).items()]),
        )
        operands = [*[x._node for x in arrays.values()], *[node for nodes in numbers.values() for node in nodes]]
        _check_launch(launch, list_types(operands))

        results = record_list(launch, operands, [(x.dtype, x.shape) for x in written.values()])
        for x, node in zip(written.values(), results):
            x._assign(node)
        return list(written.values())


def kernel(source: Any, *, name: str | None = None, defines: Sequence[str] = ()) -> Kernel:
    """Makes a compute shader callable on arrays. The source is a path, GLSL text, SPIR-V bytes or a `Gsched.Kernel`."""
    # GLSL has more than one line, since #version takes one.
    is_glsl = isinstance(source, str) and "\n" in source
    with checking_arguments():
        if is_glsl:
            return Kernel(Gsched.Kernel.new_from_glsl_full(name or "kernel", source, list(defines)))
        if isinstance(source, bytes):
            return Kernel(Gsched.Kernel.new_from_spirv(name or "kernel", GLib.Bytes.new(source)))
        if isinstance(source, (str, os.PathLike)):
            return Kernel(Gsched.Kernel.new_from_file(name or Path(source).stem, source, list(defines)))
    if not isinstance(source, Gsched.Kernel):
        raise TypeError(f"A path, GLSL, SPIR-V or a Gsched.Kernel is needed, and {type(source).__name__} was given")
    return Kernel(source)
