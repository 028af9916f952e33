# SPDX-License-Identifier: LGPL-2.1-or-later
"""Turns what functions are given into nodes, and the nodes that they record into arrays.

An operand is an array, a number, or data on the host: a NumPy array, or nested lists.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Sequence, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

import gsched as gs
from gsched._lazy.checks import Fault
from gsched._lazy.devices import Device, default_device
from gsched._lazy.dtypes import F32, NAMES, DType, as_dtype
from gsched._lazy.evaluation import record
from gsched._lazy.library import GLib, Gsched, convert_error
from gsched._lazy.nodes import IDENTITY, Node, Shape, buffer_leaf, check_rank, operator
from gsched._lazy.variables import Variable
from gsched._numbers import DEFAULTS, WEAK_TYPES, OperandType, number_node, promote, promote_as_arrays
from gsched._traced_numbers import TracedNumber
from gsched._trees import flatten
from gsched._views import Step, append_step, empty_node

if TYPE_CHECKING:
    from gsched._array import Array

Operand = Union["Array", ArrayLike]

_allocate = object.__new__


def make_array(variable: Variable, steps: tuple[Step, ...], is_scalar: bool) -> Array:
    """All arrays are made here, since the class itself cannot be called."""
    array = _allocate(gs.Array)
    array._variable, array._steps, array._is_scalar = variable, steps, is_scalar
    return array


def wrap(node: Node) -> Array:
    """For the result of an operation. As in NumPy, one with no dimensions is a scalar."""
    return make_array(Variable(node), (), not node.shape)


def new_array(node: Node, device: Device | None = None) -> Array:
    if device is not None and node.device is not device:
        node = record(IDENTITY, (node,), node.dtype, node.shape, device)
    return make_array(Variable(node), (), False)


def view(x: Array, step: Step) -> Array:
    """A scalar has no views, and gives a copy."""
    check_rank(step.shape)
    if x._is_scalar:
        return wrap(step.read(x._node))
    return make_array(x._variable, append_step(x._steps, step), False)


def operate(name: str, args: Sequence[Array], dtype: DType, shape: Shape, /, **attributes: Any) -> Array:
    """Records an operator whose result has that type and shape."""
    return wrap(record(operator(name, **attributes), tuple([arg._node for arg in args]), dtype, shape))


def _find_item_types(items: Sequence[Any]) -> set[type]:
    types = set(map(type, items))
    if list in types or tuple in types:
        types = types.union(*[_find_item_types(item) for item in items if type(item) in (list, tuple)]) - {list, tuple}
    return types


def is_list_of_arrays(x: Any) -> bool:
    return isinstance(x, (list, tuple)) and any(isinstance(item, gs.Array) for item in x)


def _holds_arrays(x: Any) -> bool:
    """Whether nested lists have an item, at any depth, whose value is not on the host."""
    return isinstance(x, (list, tuple)) and not _find_item_types(x).isdisjoint((gs.Array, TracedNumber))


def find_type(x: Any) -> OperandType:
    kind = type(x)
    if kind is gs.Array:
        return x._variable.node.dtype
    if kind in WEAK_TYPES:
        return type(x.example) if kind is TracedNumber else kind
    if isinstance(x, Gsched.Buffer):
        return gs.asarray(x).dtype
    if _holds_arrays(x):
        return promote_as_arrays(*set(map(find_type, flatten(x)[0])))

    # NumPy makes f64 of a list of Python's floats.
    dtype = np.asarray(x).dtype
    if dtype.kind == "f" and isinstance(x, (list, tuple)) and _find_item_types(x) <= DEFAULTS.keys():
        return F32
    return as_dtype(dtype)


def _upload(host: NDArray[Any], device: Device | None) -> Node:
    dtype = as_dtype(host.dtype)
    check_rank(host.shape)
    if host.size == 0:
        return empty_node(dtype, host.shape)
    if host.ndim == 0:
        return number_node(host.item(), dtype)
    home = device or default_device()
    try:
        return buffer_leaf(home.context.from_numpy(host), home, dtype, host.shape, device)
    except GLib.Error as error:
        raise convert_error(error) from None


def to_node(x: Any, dtype: DType, device: Device | None = None) -> Node:
    """Converts it to that type. Data on the host is copied, for that device."""
    if type(x) is gs.Array:
        node = x._node
        return node if node.dtype is dtype else record(operator("Cast", to=NAMES[dtype]), (node,), dtype, node.shape)
    if type(x) in WEAK_TYPES:
        return number_node(x, dtype)
    if isinstance(x, Gsched.Buffer):
        return to_node(gs.asarray(x), dtype)
    if _holds_arrays(x):
        return gs.stack([gs.asarray(item, dtype) for item in x])._node
    if isinstance(x, (np.ndarray, np.generic)) and x.dtype.kind not in "biuf":
        raise TypeError(f"An array of real numbers is needed, and one of {x.dtype} was given")
    return _upload(np.asarray(x, dtype), device)


def as_array(x: Operand, dtype: DType | None = None) -> Array:
    """An array that has the type is given as it is."""
    if type(x) is gs.Array and (dtype is None or x.dtype is dtype):
        return x
    if dtype is None and isinstance(x, Gsched.Buffer):
        return gs.asarray(x)
    return wrap(to_node(x, promote(find_type(x)) if dtype is None else dtype))


def promote_all(*operands: Operand) -> list[Array]:
    """Gives arrays of one type. A list of Python's floats is converted straight to that, and so keeps its digits."""
    dtype = promote_as_arrays(*map(find_type, operands))
    return [as_array(x, dtype) for x in operands]


def one_or_tuple(results: Sequence[Array]) -> Any:
    """A function with any number of results gives one as it is."""
    return results[0] if len(results) == 1 else tuple(results)


def check_target(x: Any, function: str) -> None:
    """For a function that updates its argument. Data on the host would be copied, and never see the update."""
    if not isinstance(x, gs.Array):
        raise TypeError(f"{function}() updates an array of gsched, and {type(x).__name__} was given")


def store(result: Array, out: Any) -> Any:
    """Writes a function's result to its `out`, if that is given. It may be a NumPy array."""
    if out is None:
        return result
    if not isinstance(out, (gs.Array, np.ndarray)):
        raise TypeError(f"“out” must be an array, and {type(out).__name__} was given")
    if result.dtype is not out.dtype and not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"A result of {result.dtype} cannot be written to an array of {out.dtype}: use astype()")
    if result.ndim > out.ndim:
        raise ValueError(f"A result of the shape {result.shape} cannot be written to an array of {out.shape}")
    out[...] = np.asarray(result) if isinstance(out, np.ndarray) else result
    return out


def _describe_caller() -> str:
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__", "").partition(".")[0] in ("gsched", "numpy"):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def checked(x: Array, is_wrong: Array, kind: type[Exception], message: str, is_harmless: bool = False) -> Array:
    """Gives the values of `x`. If an element of `is_wrong` is true, reading what depends on them raises an error."""
    fault = Fault(kind, f"{message}, at {_describe_caller()}", is_harmless)
    node = x._node
    return wrap(record(fault, (node, is_wrong.any()._node), node.dtype, node.shape))
