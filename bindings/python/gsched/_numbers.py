# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's numbers as operands. As in NumPy 2 they are weak: they take the type of the array that they meet."""

from __future__ import annotations

import functools
from typing import Any, Union

import numpy as np

from gsched._lazy.dtypes import BOOL, BY_NAME, F16, F32, I64, DType, as_dtype
from gsched._lazy.nodes import Node, number_leaf
from gsched._traced_numbers import TracedNumber

_MAX_F16 = float(np.finfo(F16).max)

LIMITS = {dtype: (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) for dtype in BY_NAME.values() if dtype.kind in "iu"}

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
        # A large one may overflow the type, and is then its infinity.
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
        # It raises the error of a number that does not fit.
        number_text(number.example, dtype)
        return number_leaf(number, dtype)
    return number_leaf(number_text(number, dtype), dtype)
