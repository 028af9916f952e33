# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's numbers as operands. As in NumPy 2 they are weak: they take the type of the array that they meet."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any, Callable, Sequence, Union

import numpy as np

import gsched as gs
from gsched._lazy.dtypes import BOOL, BY_NAME, F16, F32, I64, DType, as_dtype
from gsched._lazy.nodes import Node, number_leaf

_MAX_F16 = float(np.finfo(F16).max)

LIMITS = {dtype: (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) for dtype in BY_NAME.values() if dtype.kind in "iu"}

# Each call works out the arithmetic on its numbers again, and a loop can double its terms in each round. So a longer one
# takes the numbers' values instead.
MAX_TERMS = 100


def _is_array(x: Any) -> bool:
    return type(x) is gs.Array


class TracedNumber:
    """An int or a float among the arguments of a jitted function, or arithmetic on such.

    As an operand of an array it follows each call's arguments. Any other use takes its value, and the trace then serves only
    calls with the same one.
    """

    def __init__(self, compute: Callable[[Sequence[Any]], Any], arguments: Sequence[Any], sources: frozenset[int],
                 fixed: set[int], n_terms: int = 1) -> None:
        """`compute` takes a call's arguments, and reads those at `sources`. `fixed` collects the ones whose value was taken."""
        self.compute, self.arguments, self.sources, self.fixed = compute, arguments, sources, fixed
        self.n_terms = n_terms
        self.example = compute(arguments)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So `isinstance(rate, float)` takes the branch that it takes without jit."""
        return type(self.example)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        if any(map(_is_array, inputs)):
            return NotImplemented
        return getattr(ufunc, method)(*[x.take_value() if type(x) is TracedNumber else x for x in inputs], **keywords)

    def take_value(self) -> Any:
        self.fixed.update(self.sources)
        return self.example

    def _combine(self, function: Callable[[Any, Any], Any], other: Any) -> Any:
        if _is_array(other):
            return NotImplemented
        if type(other) not in WEAK_TYPES or self.n_terms + getattr(other, "n_terms", 1) > MAX_TERMS:
            return function(self.take_value(), other)
        if type(other) is TracedNumber:
            return TracedNumber(lambda arguments: function(self.compute(arguments), other.compute(arguments)), self.arguments,
                                self.sources | other.sources, self.fixed, self.n_terms + other.n_terms)
        return TracedNumber(lambda arguments: function(self.compute(arguments), other), self.arguments, self.sources, self.fixed,
                            self.n_terms + 1)

    def __neg__(self) -> Any:
        return self._combine(operator.mul, -1)

    def __copy__(self) -> TracedNumber:
        return self

    def __deepcopy__(self, memo: Any) -> TracedNumber:
        """A real copy would have a `fixed` of its own, and the trace would never learn that its value was taken."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self.example), (self.take_value(),)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.take_value(), name)


def _forward_operators() -> None:
    """Gives TracedNumber a number's special methods. `+ - * /` stay traced, and the others take its value."""

    def lazy(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
        return lambda self, other: self._combine(function, other)

    def reflect(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        return lambda self, other: function(other, self)

    def on_value(function: Callable[..., Any]) -> Callable[..., Any]:
        def method(self: TracedNumber, *others: Any) -> Any:
            if others and _is_array(others[0]):
                return NotImplemented
            return function(self.take_value(), *others)

        return method

    # The type of these results does not depend on the operands' values, and a graph's expressions have them too.
    for name in ("add", "sub", "mul", "truediv"):
        setattr(TracedNumber, f"__{name}__", lazy(getattr(operator, name)))
        setattr(TracedNumber, f"__r{name}__", lazy(reflect(getattr(operator, name))))
    for name in ("floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"):
        setattr(TracedNumber, f"__{name}__", on_value(getattr(operator, f"__{name}__")))
        setattr(TracedNumber, f"__r{name}__", on_value(reflect(getattr(operator, f"__{name}__"))))
    for name in ("eq", "ne", "lt", "le", "gt", "ge", "abs", "pos", "invert", "index"):
        setattr(TracedNumber, f"__{name}__", on_value(getattr(operator, f"__{name}__")))
    conversions: list[Any] = [bool, int, float, str, repr, hash, format, round, divmod, math.floor, math.ceil, math.trunc]
    for function in conversions:
        setattr(TracedNumber, f"__{function.__name__}__", on_value(function))
    setattr(TracedNumber, "__rdivmod__", on_value(reflect(divmod)))
    setattr(TracedNumber, "__array__", on_value(np.asarray))


_forward_operators()

WEAK_TYPES = frozenset((bool, int, float, TracedNumber))
DEFAULTS: dict[type, DType] = {bool: BOOL, int: I64, float: F32}
_KIND_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2}

# An array's dtype, or for a number its class.
OperandType = Union[DType, type]


@functools.lru_cache(maxsize=1024)
def promote(*types: OperandType) -> DType:
    """A number changes the type only if its kind is higher: bool, then integers, then floats."""
    dtypes = [given for given in types if not isinstance(given, type)]
    result = as_dtype(np.result_type(BOOL, *dtypes))
    for default in [DEFAULTS[given] for given in types if isinstance(given, type)]:
        if _KIND_RANKS[default.kind] > _KIND_RANKS[result.kind]:
            result = default
    return result


@functools.lru_cache(maxsize=1024)
def promote_as_arrays(*types: OperandType) -> DType:
    """Only elementwise functions take numbers as weak. To the others they are an array, so `diff(pixels, prepend=0)` is signed.

    Beside floats that array is f32 even for ints, so `append(x, 0)` stays f32, where NumPy gives f64.
    """
    of_arrays = promote(*[given for given in types if not isinstance(given, type)])
    of_numbers = promote(*[given for given in types if isinstance(given, type)])
    if of_arrays.kind == "f" and of_numbers is I64:
        of_numbers = F32
    return promote(of_arrays, of_numbers)


def number_text(number: bool | int | float, dtype: DType) -> str:
    """A float loses its fraction as an integer, and an integer must fit."""
    if dtype.kind == "f":
        if not -_MAX_F16 <= number <= _MAX_F16:
            with np.errstate(over="ignore"):
                number = dtype.type(float(number))
        return repr(float(number))
    if dtype is BOOL:
        return "1" if number else "0"
    low, high = LIMITS[dtype]
    if not low <= int(number) <= high:
        raise OverflowError(f"{number} does not fit {dtype}")
    return str(int(number))


def number_node(number: Any, dtype: DType) -> Node:
    if type(number) is TracedNumber:
        number_text(number.example, dtype)
        return number_leaf(number, dtype)
    return number_leaf(number_text(number, dtype), dtype)
