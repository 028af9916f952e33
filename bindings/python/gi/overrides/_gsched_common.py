# SPDX-License-Identifier: LGPL-2.1-or-later
"""What the overrides of several classes share. It imports NumPy only when an array is used."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Sequence, TypeVar

import gi.overrides
from gi.overrides._gsched_values import dtype as _dtype, value as _value
from gi.repository import GLib

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

Class = TypeVar("Class", bound=type)


def override(overriding: Class) -> Class:
    """PyGObject takes a class's namespace from the name of its module."""
    overriding.__module__ = "gi.overrides.Gsched"
    return gi.overrides.override(overriding)


def pack(data: Any, dtype: DTypeLike | None = None, shape: Sequence[int] | None = None) -> tuple[GLib.Bytes, str, list[int]]:
    from gi.overrides._gsched_arrays import pack

    return pack(data, None if dtype is None else _dtype(dtype), shape)


def bytes_for(data: Any, dtype: DTypeLike, shape: Sequence[int]) -> GLib.Bytes:
    return data if isinstance(data, GLib.Bytes) else pack(data, dtype, shape)[0]


def view(contents: GLib.Bytes, dtype: str, shape: Sequence[int], writable: bool = True,
         row_stride: int | None = None) -> NDArray[Any]:
    from gi.overrides._gsched_arrays import view

    return view(contents, dtype, shape, writable, row_stride)


def taking_value(method: Callable[..., Any]) -> Callable[..., Any]:
    def set_named(self: Any, name: str, value: Any) -> Any:
        return method(self, name, _value(value))

    return set_named
