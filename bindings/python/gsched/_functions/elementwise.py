# SPDX-License-Identifier: LGPL-2.1-or-later
"""Functions of single elements. Most are one operator."""

from __future__ import annotations

import builtins
import math
import operator as python
from typing import TYPE_CHECKING, Any

import numpy as np

import gsched as gs
from gsched._lazy.dtypes import BOOL, F32, F64
from gsched._lazy.nodes import operator
from gsched._numbers import LIMITS
from gsched._operands import Operand, as_array, find_type, operate, store, wrap
from gsched._ufuncs import Binary, Comparison, Division, Logical, Power, Unary, find_compared_floats

if TYPE_CHECKING:
    from gsched._array import Array

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "allclose", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh",
    "around", "array_equal", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_invert", "bitwise_left_shift",
    "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "cbrt", "ceil", "clip", "conj", "conjugate", "copysign",
    "cos", "cosh", "deg2rad", "degrees", "divide", "divmod", "equal", "exp", "exp2", "expm1", "fabs", "floor", "floor_divide",
    "fmax", "fmin", "fmod", "greater", "greater_equal", "heaviside", "hypot", "imag", "invert", "isclose", "isfinite", "isinf",
    "isnan", "left_shift", "less", "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logical_and", "logical_not",
    "logical_or", "logical_xor", "maximum", "minimum", "mod", "multiply", "nan_to_num", "negative", "nextafter", "not_equal",
    "positive", "pow", "power", "rad2deg", "radians", "real", "reciprocal", "remainder", "right_shift", "rint", "round", "sign",
    "signbit", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "true_divide", "trunc",
]


def _same(x: Array) -> Array:
    return wrap(x._node)


def _never(x: Array) -> Array:
    return gs.zeros_like(x, BOOL)[()]


# Arithmetic

_modulo = Binary("remainder", {"iuf": "Mod"})


def _remainder_of_floats(a: Array, b: Array) -> Array:
    """A zero has the divisor's sign too."""
    rest = _modulo(a, b)
    return gs.where(rest == 0, copysign(0, b), rest)


def _sign_of_floats(x: Array) -> Array:
    """Both zeros give 0, where the operator keeps a minus."""
    return gs.where(x == 0, 0, operate("Sign", [x], x.dtype, x.shape))


add = Binary("add", {"b": "Or", "iuf": "Add"})
subtract = Binary("subtract", {"b": None, "iuf": "Sub"})
multiply = Binary("multiply", {"b": "And", "iuf": "Mul"})
divide = true_divide = Division("divide", {"f": "Div"})
floor_divide = Binary("floor_divide", {"iuf": "gsched.FloorDiv"})
remainder = mod = Binary("remainder", {"iu": "Mod", "f": _remainder_of_floats})
fmod = Binary("fmod", {"iuf": operator("Mod", fmod=1)})
pow = power = Power("pow", {"iuf": "Pow"})
negative = Unary("negative", {"b": None, "iuf": "Neg"})
positive = Unary("positive", {"b": None, "iuf": _same})
abs = absolute = Unary("abs", {"b": _same, "iuf": "Abs"})
fabs = Unary("fabs", {"f": "Abs"})
sign = Unary("sign", {"b": None, "iu": "Sign", "f": _sign_of_floats})
square = Unary("square", {"iuf": lambda x: x * x})
reciprocal = Unary("reciprocal", {"iu": lambda x: gs.where(abs(x) == 1, x, 0), "f": "Reciprocal"})
conj = conjugate = Unary("conj", {"iuf": _same})
maximum = Binary("maximum", {"b": "Or", "iuf": "Max"})
minimum = Binary("minimum", {"b": "And", "iuf": "Min"})
fmax = Binary("fmax", {"biuf": lambda a, b: gs.where((a >= b) | (b != b), a, b)})
fmin = Binary("fmin", {"biuf": lambda a, b: gs.where((a <= b) | (b != b), a, b)})
heaviside = Binary("heaviside", {"f": lambda x, at_zero: gs.where(x == 0, at_zero, maximum(sign(x), 0))})


def divmod(x1: Operand, x2: Operand, /) -> tuple[Array, Array]:
    return floor_divide(x1, x2), remainder(x1, x2)


def real(val: Operand) -> Array:
    return as_array(val)


def imag(val: Operand) -> Array:
    return gs.zeros_like(val)


def clip(a: Operand, a_min: Operand | None = None, a_max: Operand | None = None, out: Any = None, *,
         min: Operand | None = None, max: Operand | None = None) -> Array:
    """The bounds have two pairs of names: NumPy's older one, and the standard's."""
    result = _same(as_array(a))
    low = min if a_min is None else a_min
    high = max if a_max is None else a_max

    # A bound that the type cannot hold bounds nothing.
    least, greatest = LIMITS.get(result.dtype, (-math.inf, math.inf))
    if low is not None and not (type(low) is int and low < least):
        result = maximum(result, low)
    if high is not None and not (type(high) is int and high > greatest):
        result = minimum(result, high)
    return store(result, out)


# Rounding

floor = Unary("floor", {"biu": _same, "f": "Floor"})
ceil = Unary("ceil", {"biu": _same, "f": "Ceil"})
trunc = Unary("trunc", {"biu": _same, "f": "gsched.Trunc"})
rint = Unary("rint", {"f": "Round"})


def round(a: Operand, decimals: int = 0, out: Any = None) -> Array:
    """Halves go to the even neighbour."""
    a = as_array(a)
    scale = 10.0 ** builtins.abs(decimals)
    if a.dtype.kind in "iu" and decimals >= 0:
        result = _same(a)
    elif a.dtype.kind in "iu":
        result = (rint(a.astype(F64) / scale) * scale).astype(a.dtype)
    elif decimals == 0:
        result = rint(a)
    elif decimals > 0:
        result = rint(a * scale) / scale
    else:
        result = rint(a / scale) * scale
    return store(result, out)


around = round

# Functions of floats


def _cube_root(x: Array) -> Array:
    """One step of Newton's method takes out the error of ⅓ as a float."""
    wide = x.astype(np.promote_types(x.dtype, F32))
    root = copysign(abs(wide) ** (1 / 3), wide)
    better = root - (root - wide / (root * root)) / 3
    return gs.where(isfinite(better), better, root).astype(x.dtype)


sqrt = Unary("sqrt", {"f": "Sqrt"})
cbrt = Unary("cbrt", {"f": _cube_root})
exp = Unary("exp", {"f": "Exp"})
exp2 = Unary("exp2", {"f": lambda x: 2 ** x})
expm1 = Unary("expm1", {"f": "gsched.Expm1"})
log = Unary("log", {"f": "Log"})
log1p = Unary("log1p", {"f": "gsched.Log1p"})
log2 = Unary("log2", {"f": "gsched.Log2"})
log10 = Unary("log10", {"f": "gsched.Log10"})
logaddexp = Binary("logaddexp", {"f": "gsched.LogAddExp"})
hypot = Binary("hypot", {"f": "gsched.Hypot"})
sin = Unary("sin", {"f": "Sin"})
cos = Unary("cos", {"f": "Cos"})
tan = Unary("tan", {"f": "Tan"})
sinh = Unary("sinh", {"f": "Sinh"})
cosh = Unary("cosh", {"f": "Cosh"})
tanh = Unary("tanh", {"f": "Tanh"})
asin = arcsin = Unary("asin", {"f": "Asin"})
acos = arccos = Unary("acos", {"f": "Acos"})
atan = arctan = Unary("atan", {"f": "Atan"})
atan2 = arctan2 = Binary("atan2", {"f": "gsched.Atan2"})
asinh = arcsinh = Unary("asinh", {"f": "Asinh"})
acosh = arccosh = Unary("acosh", {"f": "Acosh"})
atanh = arctanh = Unary("atanh", {"f": "Atanh"})
deg2rad = radians = Unary("deg2rad", {"f": lambda x: x * (math.pi / 180)})
rad2deg = degrees = Unary("rad2deg", {"f": lambda x: x * (180 / math.pi)})

# The parts of a float

copysign = Binary("copysign", {"f": "gsched.CopySign"})
nextafter = Binary("nextafter", {"f": "gsched.NextAfter"})
signbit = Unary("signbit", {"biu": lambda x: x < 0, "f": "gsched.SignBit"}, gives_bool=True)
isnan = Unary("isnan", {"biu": _never, "f": "IsNaN"}, gives_bool=True)
isinf = Unary("isinf", {"biu": _never, "f": "IsInf"}, gives_bool=True)
isfinite = Unary("isfinite", {"biu": lambda x: ~_never(x), "f": lambda x: abs(x) < math.inf}, gives_bool=True)


def nan_to_num(x: Operand, copy: bool = True, nan: float = 0.0, posinf: float | None = None,
               neginf: float | None = None) -> Array:
    x = as_array(x)
    result = _same(x)
    if x.dtype.kind == "f":
        largest = float(np.finfo(x.dtype).max)
        result = gs.where(isnan(x), nan, result)
        result = gs.where(x == math.inf, largest if posinf is None else posinf, result)
        result = gs.where(x == -math.inf, -largest if neginf is None else neginf, result)
    return store(result, None if copy else x)


# Bits and logic

bitwise_and = Binary("bitwise_and", {"biu": "BitwiseAnd"})
bitwise_or = Binary("bitwise_or", {"biu": "BitwiseOr"})
bitwise_xor = Binary("bitwise_xor", {"biu": "BitwiseXor"})
bitwise_invert = bitwise_not = invert = Unary("bitwise_invert", {"biu": "BitwiseNot"})
bitwise_left_shift = left_shift = Binary("bitwise_left_shift", {"iu": operator("BitShift", direction="LEFT")})
bitwise_right_shift = right_shift = Binary("bitwise_right_shift", {"iu": operator("BitShift", direction="RIGHT")})
logical_and = Logical("logical_and", {"b": "And"}, gives_bool=True)
logical_or = Logical("logical_or", {"b": "Or"}, gives_bool=True)
logical_xor = Logical("logical_xor", {"b": "Xor"}, gives_bool=True)
logical_not = Unary("logical_not", {"b": "Not", "iuf": lambda x: x == 0}, gives_bool=True)

# Comparisons

equal = Comparison("equal", "Equal", python.eq)
not_equal = Comparison("not_equal", lambda a, b: ~(a == b), python.ne)
less = Comparison("less", "Less", python.lt)
less_equal = Comparison("less_equal", "LessOrEqual", python.le)
greater = Comparison("greater", "Greater", python.gt)
greater_equal = Comparison("greater_equal", "GreaterOrEqual", python.ge)


def isclose(a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Array:
    dtype = find_compared_floats((find_type(a), find_type(b)))
    a, b = as_array(a, dtype), as_array(b, dtype)
    is_close = ((abs(a - b) <= atol + rtol * abs(b)) & isfinite(b)) | (a == b)
    if equal_nan:
        is_close = is_close | (isnan(a) & isnan(b))
    return is_close


def allclose(a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: Operand, a2: Operand, equal_nan: bool = False) -> bool:
    if gs.shape(a1) != gs.shape(a2):
        return False
    is_same = equal(a1, a2)
    if equal_nan:
        is_same = is_same | (isnan(a1) & isnan(a2))
    return bool(is_same.all())
