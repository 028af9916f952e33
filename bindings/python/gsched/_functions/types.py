# SPDX-License-Identifier: LGPL-2.1-or-later
"""The types of elements, and what the standard lets a program ask about the module."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

import gsched as gs
from gsched._lazy import devices
from gsched._lazy.devices import Device, DeviceLike
from gsched._lazy.dtypes import BY_NAME, F16, F32, I64, DType, as_dtype
from gsched._lazy.nodes import MAX_RANK
from gsched._lazy.variables import Variable
from gsched._numbers import WEAK_TYPES, OperandType, promote
from gsched._operands import Operand, as_array, find_type, make_array, to_node

if TYPE_CHECKING:
    from gsched._array import Array

__all__ = ["__array_namespace_info__", "astype", "can_cast", "finfo", "iinfo", "iscomplexobj", "isdtype", "isrealobj", "isscalar",
           "issubdtype", "promote_types", "result_type"]

_KINDS = {"bool": "b", "signed integer": "i", "unsigned integer": "u", "integral": "iu", "real floating": "f",
          "complex floating": "c", "numeric": "iuf"}


def _read_dtype(given: Any) -> DType:
    return given.dtype if isinstance(given, gs.Array) else as_dtype(given)


def astype(x: Operand, /, dtype: DTypeLike, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True, *,
           device: DeviceLike | None = None) -> Array:
    """A float that an integer type cannot hold gives its nearest end, and NaN gives 0."""
    x, target = as_array(x), as_dtype(dtype)
    if casting != "unsafe" and not np.can_cast(x.dtype, target, casting):
        raise TypeError(f"A cast from {x.dtype} to {target} is not “{casting}”")
    if copy or target is not x.dtype:
        x = make_array(Variable(to_node(x, target)), (), x._is_scalar)
    return x if device is None else gs.asarray(x, device=device)


def _read_operand_type(given: Any) -> OperandType:
    is_value = type(given) in WEAK_TYPES or isinstance(given, (gs.Array, np.ndarray, np.generic))
    return find_type(given) if is_value else as_dtype(given)


def result_type(*arrays_and_dtypes: Any) -> DType:
    if not arrays_and_dtypes:
        raise ValueError("An array or a type is needed")
    return promote(*map(_read_operand_type, arrays_and_dtypes))


def promote_types(type1: DTypeLike, type2: DTypeLike, /) -> DType:
    return promote(as_dtype(type1), as_dtype(type2))


def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> bool:
    return bool(np.can_cast(_read_dtype(from_), as_dtype(to), casting))


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return as_dtype(dtype) is as_dtype(kind)
    if kind not in _KINDS:
        raise ValueError(f"The kinds are {', '.join(_KINDS)}, and “{kind}” was given")
    return as_dtype(dtype).kind in _KINDS[kind]


issubdtype = np.issubdtype


def isscalar(element: Any) -> bool:
    return element._is_scalar if isinstance(element, gs.Array) else bool(np.isscalar(element))


def iscomplexobj(x: Operand) -> bool:
    return not isinstance(x, gs.Array) and bool(np.iscomplexobj(x))


def isrealobj(x: Operand) -> bool:
    return not iscomplexobj(x)


@dataclass(frozen=True)
class FloatInfo:
    """As the standard asks, its numbers are Python's, where NumPy's have the type itself."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    tiny: float
    resolution: float
    dtype: DType


def finfo(dtype: Any) -> FloatInfo:
    info = np.finfo(_read_dtype(dtype))
    return FloatInfo(bits=info.bits, eps=float(info.eps), max=float(info.max), min=float(info.min),
                     smallest_normal=float(info.tiny), tiny=float(info.tiny), resolution=float(info.resolution), dtype=info.dtype)


def iinfo(int_type: Any) -> np.iinfo[Any]:
    return np.iinfo(_read_dtype(int_type))


class NamespaceInfo:
    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        return devices.default_device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(devices.devices())

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType | None]:
        return {"real floating": F32, "complex floating": None, "integral": I64, "indexing": I64}

    def dtypes(self, *, device: DeviceLike | None = None, kind: Any = None) -> dict[str, DType]:
        """Those that the standard names, so without float16. What a GPU lacks runs on the CPU."""
        return {dtype.name: dtype for dtype in BY_NAME.values() if dtype is not F16 and (kind is None or isdtype(dtype, kind))}


def __array_namespace_info__() -> NamespaceInfo:
    return NamespaceInfo()
