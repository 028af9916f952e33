# SPDX-License-Identifier: LGPL-2.1-or-later
"""Turns Python's numbers, shapes, types and paths into what gsched's functions take. It needs no NumPy."""

import numbers
import operator
import os
from typing import Any, Iterable, SupportsIndex, Union

from gi.repository import Gio, GLib, GObject

Dimension = SupportsIndex | str
Shape = Dimension | Iterable[Dimension] | None
File = Union[Gio.File, str, os.PathLike[str]]


def _terms(given: Any) -> list[str]:
    if hasattr(given, "tolist"):
        given = given.tolist()
    if isinstance(given, str):
        return [given]
    if isinstance(given, numbers.Integral):
        return [str(int(given))]
    if isinstance(given, numbers.Real):
        return [repr(float(given))]
    if isinstance(given, (list, tuple, range)):
        return [term for item in given for term in _terms(item)]
    raise TypeError(f"A number, an expression or a list of those is needed, and {type(given).__name__} was given")


def value(given: Any) -> Any:
    """As text, since PyGObject puts no more than 32 bits of an int into a GValue, and no list."""
    if type(given) is float or isinstance(given, (GObject.Value, GLib.Variant)):
        return given
    return ",".join(_terms(given))


def _dimensions(shape: Shape) -> list[Any]:
    if shape is None:
        return []
    return list(shape) if isinstance(shape, Iterable) and not isinstance(shape, str) else [shape]


def counts(shape: Shape) -> list[int]:
    return [operator.index(length) for length in _dimensions(shape)]


def expressions(shape: Shape) -> list[str]:
    return [length if isinstance(length, str) else str(operator.index(length)) for length in _dimensions(shape)]


def dtype(given: Any) -> str:
    if isinstance(given, str):
        return given
    if given is None:
        raise TypeError("A dtype is needed")

    import numpy

    return numpy.dtype(given).name


def member(enumeration: Any, given: Any, subject: str) -> Any:
    """Takes a member of the enumeration, or its name."""
    members = {each.value_nick: each for each in enumeration.__enum_values__.values()}
    found = members.get(given, given)
    if found not in members.values():
        raise ValueError(f"{subject} is one of {', '.join(members)}, and {given!r} was given")
    return found


def as_file(given: File | None) -> Gio.File | None:
    # In newer versions of PyGObject a Gio.File is path-like, even one that has no path.
    if isinstance(given, Gio.File) or not isinstance(given, (str, bytes, os.PathLike)):
        return given
    return Gio.File.new_for_path(os.fspath(given))


def attribute_texts(given: dict[str, Any]) -> list[str]:
    return [f"{name}={dtype(item) if name in ('to', 'dtype') else ','.join(_terms(item))}" for name, item in given.items()]


def describe(dtype_name: str, shape: Iterable[Dimension]) -> str:
    return f"{dtype_name}[{', '.join(map(str, shape))}]"
