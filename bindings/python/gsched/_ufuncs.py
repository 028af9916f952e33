# SPDX-License-Identifier: LGPL-2.1-or-later
"""Elementwise functions as objects, as NumPy's ufuncs are. They choose a type for their operands, and broadcast those."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, NamedTuple, Union

import numpy as np
from numpy.typing import DTypeLike

import gsched as gs
from gsched._indexing import combine_at
from gsched._lazy.dtypes import BOOL, BY_NAME, F16, F32, F64, U8, U64, DType, as_dtype
from gsched._lazy.evaluation import record
from gsched._lazy.nodes import Operator
from gsched._numbers import LIMITS, OperandType, promote, promote_as_arrays
from gsched._operands import Operand, as_array, check_target, checked, find_type, store, to_node, wrap
from gsched._shapes import broadcast_shapes

if TYPE_CHECKING:
    from gsched._array import Array

# An operator, its name, or a function of arrays that all have the chosen type. None refuses the type.
Case = Union[Operator, str, Callable[..., "Array"], None]


class _Choice(NamedTuple):
    dtype: DType
    case: Operator | Callable[..., Array]


class Ufunc:
    def __init__(self, name: str, cases: dict[str, Case], *, gives_bool: bool = False) -> None:
        """`cases` says what it does for NumPy's kinds of type: b, i, u and f. Other kinds are converted to a higher one."""
        self.__name__, self.__module__ = name, "gsched"
        self.__doc__ = f"As numpy.{name}(), on the device."
        self._cases = {kind: case for kinds, case in cases.items() for kind in kinds}
        self._gives_bool = gives_bool
        self._choices: dict[tuple[OperandType, ...], _Choice] = {}

    def __repr__(self) -> str:
        return f"<gsched ufunc {self.__name__}>"

    def __reduce__(self) -> str:
        return self.__name__

    def _find_dtype(self, types: tuple[OperandType, ...]) -> DType:
        dtype = promote(*types)
        if dtype.kind in self._cases:
            return dtype
        if dtype is BOOL and "i" in self._cases:
            return BY_NAME["i8"]
        # Integers become the narrowest floats that hold them, and Python's numbers alone the default ones.
        if all(isinstance(given, type) for given in types):
            return F32
        return promote(*types, F16)

    def _choose(self, types: tuple[OperandType, ...]) -> _Choice:
        dtype = self._find_dtype(types)
        case = self._cases.get(dtype.kind)
        if case is None:
            raise TypeError(f"{self.__name__}() does not take operands of {promote(*types)}")
        self._choices[types] = _Choice(dtype, Operator(case) if isinstance(case, str) else case)
        return self._choices[types]

    def _cast(self, x: Any, dtype: DType) -> Array:
        given = find_type(x)
        own = promote(given, dtype) if isinstance(given, type) else given
        if not np.can_cast(own, dtype, "same_kind"):
            raise TypeError(f"{self.__name__}() cannot take {own} as {dtype}: use astype()")
        return as_array(x, dtype)

    def _call(self, apply: Callable[..., Array], operands: tuple[Any, ...], out: Any, dtype: DTypeLike, where: Operand) -> Any:
        """A call that has keywords."""
        if dtype is not None and not self._gives_bool:
            operands = tuple([self._cast(x, as_dtype(dtype)) for x in operands])
        result = apply(*operands)
        if dtype is not None and result.dtype is not as_dtype(dtype):
            raise TypeError(f"{self.__name__}() cannot give {as_dtype(dtype)}")

        # NumPy hands `out` on as a tuple.
        if isinstance(out, tuple):
            (out,) = out
        if where is not True:
            if out is None:
                raise TypeError("“where” needs “out”, which has the other elements")
            stored = store(result, gs.empty(out.shape, out.dtype))
            result = gs.where(where, stored, out)
        return store(result, out)


class Unary(Ufunc):
    nin = 1

    def __call__(self, x: Operand, /, out: Any = None, *, dtype: DTypeLike = None, where: Operand = True) -> Array:
        if out is None and dtype is None and where is True:
            return self._apply(x)
        return self._call(self._apply, (x,), out, dtype, where)

    def _apply(self, x: Any) -> Array:
        types = (find_type(x),)
        dtype, case = self._choices.get(types) or self._choose(types)
        if not isinstance(case, Operator):
            return case(as_array(x, dtype))
        node = to_node(x, dtype)
        return wrap(record(case, (node,), BOOL if self._gives_bool else dtype, node.shape))


# The methods that combine many elements. reduce() and accumulate() name a function of the module, and at() a reduction of Put.
_COMBINING = {
    "reduce": {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min", "logical_and": "all", "logical_or": "any"},
    "accumulate": {"add": "cumsum", "multiply": "cumprod"},
    "at": {"add": "add", "multiply": "mul", "maximum": "max", "minimum": "min"},
}


class Binary(Ufunc):
    nin = 2

    def __call__(self, x1: Operand, x2: Operand, /, out: Any = None, *, dtype: DTypeLike = None, where: Operand = True) -> Array:
        if out is None and dtype is None and where is True:
            return self._apply(x1, x2)
        return self._call(self._apply, (x1, x2), out, dtype, where)

    def _apply(self, x1: Any, x2: Any) -> Array:
        types = (find_type(x1), find_type(x2))
        dtype, case = self._choices.get(types) or self._choose(types)
        if not isinstance(case, Operator):
            return case(as_array(x1, dtype), as_array(x2, dtype))
        a, b = to_node(x1, dtype), to_node(x2, dtype)
        shape = a.shape if not b.shape or a.shape == b.shape else broadcast_shapes(a.shape, b.shape)
        return wrap(record(case, (a, b), BOOL if self._gives_bool else dtype, shape))

    def _find_combining(self, method: str) -> str:
        found = _COMBINING[method].get(self.__name__)
        if found is None:
            raise TypeError(f"gsched has no {self.__name__}.{method}()")
        return found

    def reduce(self, x: Operand, /, axis: Any = 0, **keywords: Any) -> Array:
        return getattr(gs, self._find_combining("reduce"))(x, axis, **keywords)

    def accumulate(self, x: Operand, /, axis: int = 0, dtype: DTypeLike = None) -> Array:
        return getattr(gs, self._find_combining("accumulate"))(x, axis, dtype)

    def outer(self, x1: Operand, x2: Operand, /) -> Array:
        # Arrays keep their types for the function to choose by. Data on the host takes the common one, and so keeps its digits.
        dtype = promote_as_arrays(find_type(x1), find_type(x2))
        a, b = (x if isinstance(x, gs.Array) else as_array(x, dtype) for x in (x1, x2))
        return self(a.reshape(a.shape + (1,) * b.ndim), b)

    def at(self, x: Array, key: Any, values: Operand, /) -> None:
        """Updates `x[key]` in place, and an element once for each time that the key names it."""
        check_target(x, f"{self.__name__}.at")
        if not np.can_cast(promote(x.dtype, find_type(values)), x.dtype, "same_kind"):
            raise TypeError(f"An array of {x.dtype} cannot be updated with {promote(find_type(values))}: use astype()")
        combine_at(x, key, values, self._find_combining("at"))


class Division(Binary):
    """Integers are divided in f64, however narrow."""

    def _find_dtype(self, types: tuple[OperandType, ...]) -> DType:
        has_arrays = not all(isinstance(given, type) for given in types)
        return F64 if has_arrays and promote(*types).kind != "f" else super()._find_dtype(types)


class Logical(Binary):
    """Any number that is not zero is true."""

    def _find_dtype(self, types: tuple[OperandType, ...]) -> DType:
        return BOOL


class Power(Binary):
    def _apply(self, x1: Any, x2: Any) -> Array:
        dtype = self._find_dtype((find_type(x1), find_type(x2)))
        if type(x2) in (int, float) and x2 == 2:
            return gs.square(as_array(x1, dtype))
        if dtype.kind == "i":
            x2 = self._refuse_negative(x2)
        return super()._apply(x1, x2)

    @staticmethod
    def _refuse_negative(exponent: Any) -> Any:
        message = "An integer cannot have a negative power"
        if type(exponent) is gs.Array:
            return checked(exponent, exponent < 0, ValueError, message)
        if np.any(np.less(np.asarray(exponent), 0)):
            raise ValueError(message)
        return exponent


def find_compared_floats(types: tuple[OperandType, ...]) -> DType:
    """Integers meet a Python float in f64, since f32 would make neighbours equal."""
    has_floats = any(not isinstance(given, type) and given.kind == "f" for given in types)
    return promote(*types) if has_floats else F64


class Comparison(Binary):
    """Integers are compared by their true values, also where no type holds both sides."""

    def __init__(self, name: str, case: Case, on_numbers: Callable[[Any, Any], bool]) -> None:
        super().__init__(name, {"iuf": case}, gives_bool=True)
        self._on_numbers = on_numbers

    def _find_dtype(self, types: tuple[OperandType, ...]) -> DType:
        dtype = promote(*types)
        if dtype.kind == "f":
            return find_compared_floats(types)
        return U8 if dtype is BOOL else dtype

    def _apply(self, x1: Any, x2: Any) -> Array:
        type1, type2 = find_type(x1), find_type(x2)
        dtype = promote(type1, type2)

        # All elements lie on the same side of a number that their type cannot hold, as in `pixels < 300`. So 0 stands for them.
        if dtype.kind in "iu":
            low, high = LIMITS[dtype]
            if type(x2) is int and not low <= x2 <= high:
                return gs.full_like(x1, self._on_numbers(0, x2), BOOL)[()]
            if type(x1) is int and not low <= x1 <= high:
                return gs.full_like(x2, self._on_numbers(x1, 0), BOOL)[()]

        # A signed integer and a u64 promote to f64, which loses digits. So the negative ones are decided apart.
        if dtype is F64 and promote(type1).kind != "f" and promote(type2).kind != "f":
            as_unsigned = super()._apply(as_array(x1, U64), as_array(x2, U64))
            if type2 is U64:
                return gs.where(gs.less(x1, 0), self._on_numbers(-1, 0), as_unsigned)
            return gs.where(gs.less(x2, 0), self._on_numbers(0, -1), as_unsigned)
        return super()._apply(x1, x2)
