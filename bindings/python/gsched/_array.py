# SPDX-License-Identifier: LGPL-2.1-or-later
"""The class of arrays. It holds a variable and a view of that; what its methods do is in the modules of functions."""

from __future__ import annotations

import math
import operator
from typing import Any, Callable, Generator, Iterator

import numpy as np
from gi.overrides._gsched_indexing import spread
from numpy.typing import DTypeLike, NDArray

import gsched as gs
from gsched import _dispatch, _exchange, _indexing, _waiting
from gsched._functions import elementwise, manipulation, products, reductions, searching, shapes, sorting, statistics, types
from gsched._lazy import evaluation
from gsched._lazy.devices import Device
from gsched._lazy.dtypes import NAMES, DType, as_dtype
from gsched._lazy.nodes import Node, Shape
from gsched._lazy.variables import Variable
from gsched._numbers import WEAK_TYPES
from gsched._operands import Operand, make_array, operate, store
from gsched._views import Step, broadcast_node, read_view, write_view

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
# Typed, so that an operator can be declared to give an array.
NOT_OURS: Any = NotImplemented

_Operator = Callable[["Array", Operand], "Array"]


def _is_operand(other: Any) -> bool:
    """Another library's array, such as Dask's, gets its turn at an operator."""
    return type(other) is Array or type(other) in WEAK_TYPES or isinstance(other, (np.ndarray, np.generic, list, tuple, range))


def _find(name: str) -> Callable[..., Any]:
    """An operator takes no `out`, so it goes past a ufunc's keywords."""
    function = getattr(products if name == "matmul" else elementwise, name)
    return getattr(function, "_apply", function)


def _forward(name: str) -> _Operator:
    function = _find(name)
    return lambda self, other: function(self, other) if _is_operand(other) else NOT_OURS


def _reflected(name: str) -> _Operator:
    function = _find(name)
    return lambda self, other: function(other, self) if _is_operand(other) else NOT_OURS


def _in_place(name: str) -> _Operator:
    function = _find(name)

    def update(self: Array, other: Operand) -> Array:
        if not _is_operand(other):
            return NOT_OURS
        result = function(self, other)
        return result if self._is_scalar else store(result, self)

    return update


def _operators(name: str) -> tuple[_Operator, _Operator, _Operator]:
    return _forward(name), _reflected(name), _in_place(name)


def _unary(name: str) -> Callable[[Array], Array]:
    function = _find(name)
    return lambda self: function(self)


class Array:
    """An array whose values lie on a device, and are computed when they are needed. Get one from `asarray()`, `zeros()` and so on.

    A result with no dimensions, such as a sum, is a scalar as in NumPy: `+=` gives a new one, and leaves its aliases alone.
    """

    __module__ = "gsched"
    __slots__ = ("_variable", "_steps", "_is_scalar", "__weakref__")

    _variable: Variable  # which its views share
    _steps: tuple[Step, ...]  # from the variable to this view
    _is_scalar: bool

    def __init__(self, *args: Any, **keywords: Any) -> None:
        raise TypeError("An array is made by a function, such as asarray(), zeros() or empty()")

    @property
    def _node(self) -> Node:
        """Its present values, which no later update changes."""
        if self._steps:
            return read_view(self._variable.node, self._steps)
        return self._variable.node

    def _assign(self, value: Node) -> None:
        assert value.dtype is self.dtype
        value = broadcast_node(value, self.shape)
        if self._steps:
            self._variable.update(lambda source: write_view(source, self._steps, value))
        else:
            self._variable.assign(value)

    def _update(self, change: Callable[[Node], Node]) -> None:
        """Assigns what `change` makes of its present values, with no update by another thread in between."""
        self._variable.update(lambda source: write_view(source, self._steps, change(read_view(source, self._steps))))

    # Attributes

    @property
    def dtype(self) -> DType:
        return self._variable.node.dtype

    @property
    def shape(self) -> Shape:
        return self._steps[-1].shape if self._steps else self._variable.node.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def device(self) -> Device:
        return evaluation.get_device(self._variable.node)

    @property
    def T(self) -> Array:
        return shapes.permute_dims(self)

    @property
    def mT(self) -> Array:
        return shapes.matrix_transpose(self)

    @property
    def real(self) -> Array:
        return self

    @property
    def imag(self) -> Array:
        return elementwise.imag(self)

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + self.nbytes

    # Values on the host

    def item(self) -> Any:
        """The only element, as a number of Python's."""
        if self.size != 1:
            raise ValueError(f"An array of the shape {self.shape} is not one value: use any(), all() or an index")
        return _exchange.to_numpy(self).item()

    def tolist(self) -> Any:
        return _exchange.to_numpy(self).tolist()

    def tobytes(self) -> bytes:
        return _exchange.to_numpy(self).tobytes()

    def _as_number(self) -> Any:
        if self.size != 1:
            raise TypeError(f"An array of the shape {self.shape} is not one number")
        return self.item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self._as_number())

    def __float__(self) -> float:
        return float(self._as_number())

    def __complex__(self) -> complex:
        return complex(self._as_number())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError(f"An integer is needed, and an array of {self.dtype} with the shape {self.shape} was given")
        return operator.index(self.item())

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._as_number()) if ndigits is None else self.round(ndigits)

    def _describe(self, show: Callable[[NDArray[Any]], str]) -> str:
        try:
            return show(_exchange.to_numpy(self))
        except evaluation.NoValueError:
            return f"Array(<traced>, shape={self.shape}, dtype={self.dtype})"

    def __repr__(self) -> str:
        return self._describe(lambda host: "A" + np.array_repr(host)[1:])

    def __str__(self) -> str:
        return self._describe(str)

    def __format__(self, spec: str) -> str:
        return self._describe(lambda host: format(host[()], spec))

    # Exchange

    # Dask takes the product of the library whose arrays have the highest.
    __array_priority__ = 10.0
    __array__ = _exchange.to_numpy
    __dlpack__ = _exchange.to_dlpack
    __dlpack_device__ = _exchange.get_dlpack_device
    __array_ufunc__ = _dispatch.call_ufunc
    __array_function__ = _dispatch.call_function
    to_buffer = _exchange.to_buffer
    to_device = _exchange.to_device

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"gsched follows the versions {', '.join(API_VERSIONS)} of the standard, and {api_version} was given")
        return gs

    def __await__(self) -> Generator[Any, None, Array]:
        return _waiting.wait_async(self).__await__()

    def __reduce__(self) -> tuple[Any, ...]:
        # With no device it opens on any machine.
        return gs.asarray, (_exchange.to_numpy(self),)

    def copy(self, order: str = "C") -> Array:
        return make_array(Variable(self._node), (), self._is_scalar)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Array:
        return self.copy()

    # Elements

    __getitem__ = _indexing.get_item
    __setitem__ = _indexing.set_item

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("An array with no dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Operand) -> bool:
        return bool(elementwise.equal(self, value).any())

    def fill(self, value: Operand) -> None:
        self[...] = value

    def sort(self, axis: int = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
        """Sorts in place."""
        self[...] = sorting.sort(self, axis)

    def view(self, dtype: DTypeLike = None) -> Array:
        """With another type of the same size it gives the bits as that, in a copy that cannot be written."""
        if dtype is None or as_dtype(dtype) is self.dtype:
            return self[...]
        target = as_dtype(dtype)
        if target.itemsize != self.itemsize or target.kind == "b":
            raise ValueError(f"An array of {self.dtype} cannot be viewed as {target}")
        return shapes.make_read_only(operate("BitCast", [self], target, self.shape, to=NAMES[target]))

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
        return shapes.reshape(self, spread(shape), order, copy=copy)

    def transpose(self, *axes: Any) -> Array:
        return shapes.permute_dims(self, spread(axes) if axes else None)

    def flatten(self, order: str = "C") -> Array:
        return shapes.reshape(self, -1, order, copy=True)

    astype = types.astype
    ravel, squeeze, swapaxes = shapes.ravel, shapes.squeeze, shapes.swapaxes
    repeat, diagonal = manipulation.repeat, manipulation.diagonal
    clip, round = elementwise.clip, elementwise.round
    conj = conjugate = _unary("conj")
    sum, prod, max, min = reductions.sum, reductions.prod, reductions.max, reductions.min
    all, any, argmax, argmin = reductions.all, reductions.any, reductions.argmax, reductions.argmin
    cumsum, cumprod = reductions.cumsum, reductions.cumprod
    mean, var, std = statistics.mean, statistics.var, statistics.std
    dot, trace = products.dot, products.trace
    nonzero, take, searchsorted = searching.nonzero, searching.take, searching.searchsorted
    argsort = sorting.argsort

    # Operators

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __matmul__, __rmatmul__ = _forward("matmul"), _reflected("matmul")

    __lt__, __le__ = _forward("less"), _forward("less_equal")
    __gt__, __ge__ = _forward("greater"), _forward("greater_equal")

    __neg__, __pos__ = _unary("negative"), _unary("positive")
    __abs__, __invert__ = _unary("abs"), _unary("bitwise_invert")

    def __eq__(self, other: Any) -> Array:  # type: ignore[override]
        return elementwise.equal(self, other) if _is_operand(other) else NOT_OURS

    def __ne__(self, other: Any) -> Array:  # type: ignore[override]
        return elementwise.not_equal(self, other) if _is_operand(other) else NOT_OURS

    def __hash__(self) -> int:
        """A scalar can be a key, as in `for label in labels: counts[label] += 1`."""
        if not self._is_scalar:
            raise TypeError("An array has no hash, unless it is a scalar")
        return hash(self.item())

    def __imatmul__(self, other: Operand) -> Array:
        return products.matmul(self, other, out=self) if _is_operand(other) else NOT_OURS

    def __divmod__(self, other: Operand) -> tuple[Array, Array]:
        return elementwise.divmod(self, other) if _is_operand(other) else NOT_OURS

    def __rdivmod__(self, other: Operand) -> tuple[Array, Array]:
        return elementwise.divmod(other, self) if _is_operand(other) else NOT_OURS
