# SPDX-License-Identifier: LGPL-2.1-or-later
"""Errors that depend on values, such as an index out of range. A kernel cannot fail, so a run gives each as a flag.

The error is raised when a value that depends on the checked one is read.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gsched._lazy.emitter import Emitter


@dataclass(frozen=True)
class Fault:
    """As an operation it gives its first operand, and fails if the second is true."""

    kind: type[Exception]
    message: str
    is_harmless: bool = False  # the failed operation has changed nothing, so its error is raised only once

    def emit(self, emitter: Emitter, args: list[Any]) -> Any:
        emitter.add_check(args[1], self)
        return emitter.apply("Identity", args[0])


class Check:
    """Whether one run had a fault."""

    def __init__(self, flag: Any, fault: Fault) -> None:
        self._flag, self._fault, self._has_failed = flag, fault, False

    @property
    def is_known_to_hold(self) -> bool:
        return self._flag is None and not self._has_failed

    def has_failed(self) -> bool:
        """Waits for the run."""
        flag = self._flag
        if flag is not None:
            self._has_failed = bool(flag.to_numpy())
            self._flag = None
        return self._has_failed

    def raise_if_failed(self) -> None:
        if self.has_failed():
            self._has_failed = not self._fault.is_harmless
            raise self._fault.kind(self._fault.message)
