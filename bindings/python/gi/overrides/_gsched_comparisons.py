# SPDX-License-Identifier: LGPL-2.1-or-later
"""`==` and `!=` on a graph's tensors.

They give tensors. But Python also uses them to look an item up, as in `t in tensors`, and then asks the result for its truth.
So the truth of such a result is whether the two are the same tensor, and asking for it takes the comparison out of the graph.
"""

from __future__ import annotations

import contextlib
from typing import Any, NoReturn

from gi.repository import GLib


class Answer:
    """What a tensor that `==` or `!=` made keeps for the question of its truth."""

    def __init__(self, truth: bool, undo: contextlib.ExitStack) -> None:
        self._truth, self._undo = truth, undo

    def __bool__(self) -> bool:
        # Only what was added last can be taken back. If more has followed, the comparison stays.
        with contextlib.suppress(GLib.Error):
            self._undo.close()
        return self._truth


class Incomparable:
    """Stands for the comparison of two tensors that do not fit. It has a truth, and any other use raises the cause."""

    def __init__(self, truth: bool, cause: Exception) -> None:
        self._truth, self._cause = truth, cause

    def __bool__(self) -> bool:
        return self._truth

    def __getattr__(self, name: str) -> NoReturn:
        raise self._cause

    def _refuse(self, *args: Any, **keywords: Any) -> NoReturn:
        raise self._cause

    __array__ = __invert__ = __and__ = __or__ = __xor__ = __mul__ = __add__ = _refuse
