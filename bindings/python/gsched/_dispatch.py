# SPDX-License-Identifier: LGPL-2.1-or-later
"""NumPy's functions call ours of the same name. One that we lack raises TypeError, so nothing runs on the host unnoticed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Collection

import numpy as np

import gsched as gs
from gsched._operands import store
from gsched._traced_numbers import TracedNumber

if TYPE_CHECKING:
    from gsched._array import Array


def _find(module: Any, name: str, numpy_name: str) -> Any:
    if module is None or name not in module.__all__:
        raise TypeError(f"gsched has no {numpy_name}(). To run NumPy's on the host, give it np.asarray() of the array")
    return getattr(module, name)


def _is_foreign(kind: type) -> bool:
    """Whether it is the array of a third library, which then gets its turn."""
    return hasattr(kind, "__array_ufunc__") and not issubclass(kind, (gs.Array, TracedNumber, np.ndarray, np.generic))


def call_ufunc(self: Array, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
    if any(_is_foreign(type(x)) for x in (*inputs, *keywords.get("out", ()))):
        return NotImplemented

    # Other packages have ufuncs too, and some of their names are NumPy's.
    name = ufunc.__name__
    ours = _find(gs if getattr(np, name, None) is ufunc else None, name, name)
    if not hasattr(ours, method):
        raise TypeError(f"gsched has no {name}.{method}()")
    if method == "__call__" and name != "matmul":
        return ours(*inputs, **keywords)
    (out,) = keywords.pop("out", (None,))
    return store(getattr(ours, method)(*inputs, **keywords), out)


def call_function(self: Array, function: Callable[..., Any], types: Collection[type], args: tuple[Any, ...],
                  keywords: dict[str, Any]) -> Any:
    if any(map(_is_foreign, types)):
        return NotImplemented

    module = {"numpy": gs, "numpy.linalg": gs.linalg}.get(function.__module__)
    # Before NumPy 2, round() calls itself round_.
    ours = _find(module, function.__name__.rstrip("_"), f"{function.__module__}.{function.__name__}")
    keywords = dict(keywords)
    out = keywords.pop("out", None)
    return store(ours(*args, **keywords), out)
