# SPDX-License-Identifier: LGPL-2.1-or-later
"""A node is a value that never changes: an operation on earlier nodes, or a leaf.

A leaf is a buffer, a number, or a placeholder for an argument of a function that is being traced. When an operation has been
submitted, its node becomes a leaf with the result's buffer, and lets go of its operands.
"""

from __future__ import annotations

import functools
import itertools
import math
import sys
import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Callable, Hashable, Iterable, NamedTuple, Protocol, Sequence

from gsched._lazy.dtypes import BOOL, DType

if TYPE_CHECKING:
    from gsched._lazy.checks import Check
    from gsched._lazy.devices import Device
    from gsched._lazy.emitter import Emitter
    from gsched._lazy.variables import Variable

Shape = tuple[int, ...]
Type = tuple[DType, Shape]

MAX_RANK = 16

# Pending work that keeps a buffer of this size is watched. That costs a microsecond for each operation, which smaller ones
# would feel.
MIN_HEAVY_BYTES = 64 << 10


def check_rank(shape: Shape) -> None:
    if len(shape) > MAX_RANK:
        raise ValueError(f"An array has at most {MAX_RANK} dimensions, and this one would have {len(shape)}")


class Operation(Hashable, Protocol):
    """Equal operations do the same, so they find the same plan."""

    def emit(self, emitter: Emitter, args: list[Any], /) -> Any:
        """Adds itself to the graph. Gives a tensor, or a list of those. They are new, since an operand's may be written."""


class Operator(NamedTuple):
    """One result of a standard operator."""

    name: str
    attributes: tuple[str, ...] = ()
    result: int = 0

    def emit(self, emitter: Emitter, args: list[Any]) -> Any:
        return emitter.add(self, args)[self.result]


IDENTITY = Operator("Identity")
WHERE = Operator("Where")


@functools.lru_cache(maxsize=4096)
def operator(name: str, /, **attributes: int | str | tuple[int, ...]) -> Operator:
    def as_text(value: int | str | tuple[int, ...]) -> str:
        if isinstance(value, str):
            return value
        return ",".join(str(int(item)) for item in (value if isinstance(value, tuple) else (value,)))

    return Operator(name, tuple(f"{key}={as_text(value)}" for key, value in attributes.items()))


@dataclass(frozen=True)
class Update:
    """An operator that changes a small part of its first operand. It does so in place if nothing else needs that."""

    operator: Operator

    def emit(self, emitter: Emitter, args: list[Any]) -> Any:
        return self.operator.emit(emitter, args)


class Result(NamedTuple):
    """Picks one result of an operation that has a list of them."""

    position: int

    def emit(self, emitter: Emitter, args: list[Any]) -> Any:
        return args[0][self.position]


_pick = functools.lru_cache(maxsize=None)(Result)


class Clock:
    """Counts the bytes of all buffers that were ever made. Its advance bounds the memory that pending work holds."""

    n_bytes = 0
    n_bytes_at_last_look = 0  # when pending work was last looked through


next_serial = itertools.count().__next__


def _nobody() -> None:
    return None


class Node:
    _unclaimed = object()  # has as many references as a token that only its node holds
    token: object

    # Most nodes keep these defaults.
    owner: Callable[[], Variable | None] = staticmethod(_nobody)  # a weak reference to the variable that has held it
    buffer: Any = None
    home: Device  # whose context has the buffer
    birth: int  # of a heavy operation: the clock when it was recorded
    checks: tuple[Check, ...] = ()  # on which the buffer's values depend
    number: Any = None  # as text, or a TracedNumber
    results: Sequence[weakref.ref[Node]] = ()  # of an operation with a list of results

    def __init__(self, op: Operation | None, args: tuple[Node, ...], dtype: DType, shape: Shape,
                 device: Device | None = None) -> None:
        """A node without a device runs where its consumer does, or else on the default device."""
        depth, is_heavy, claims = 0, False, []
        for arg in args:
            claims.append(arg.token)
            if arg.depth > depth:
                depth = arg.depth
            if arg.is_heavy:
                is_heavy = True
            if arg.device is not device and arg.device is not None:
                if device is not None:
                    raise ValueError(f"The arrays are on {device} and on {arg.device}: move one with to_device()")
                device = arg.device

        self.op, self.args, self.dtype, self.shape = op, args, dtype, shape
        self.device: Device | None = device
        # Whoever still needs a node's values holds its token, as a node does for its operands. So Python's count of references
        # counts the uses. Counting them down in __del__() would swallow Ctrl-C.
        self.token, self._claims = object(), claims
        self.serial = next_serial()  # above those of its operands
        self.depth: int = depth + 1  # of the longest chain of pending operations that ends here
        self.is_heavy: bool = is_heavy  # whether it keeps a large buffer alive

    @property
    def n_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def n_uses(self) -> int:
        """As an operand of nodes that have not run."""
        return sys.getrefcount(self.token) - sys.getrefcount(self._unclaimed)

    @property
    def is_held(self) -> bool:
        """Whether it is the present value of an array."""
        owner = self.owner()
        return owner is not None and owner.node is self

    def become_leaf(self, buffer: Any, is_new: bool = True) -> None:
        """A buffer that was updated in place is not new."""
        n_bytes = self.n_bytes
        if is_new:
            Clock.n_bytes += n_bytes
        self.buffer, self.is_heavy = buffer, n_bytes >= MIN_HEAVY_BYTES
        self.op, self.args, self._claims, self.depth = None, (), [], 0


def list_types(nodes: Iterable[Node]) -> tuple[Type, ...]:
    return tuple([(node.dtype, node.shape) for node in nodes])


def leaf(dtype: DType, shape: Shape, device: Device | None = None) -> Node:
    node = Node(None, (), dtype, shape, device)
    node.depth = 0
    return node


def buffer_leaf(buffer: Any, home: Device, dtype: DType, shape: Shape, device: Device | None) -> Node:
    node = leaf(dtype, shape, device)
    node.home = home
    node.become_leaf(buffer)
    return node


def number_leaf(number: Any, dtype: DType) -> Node:
    node = leaf(dtype, ())
    node.number = number
    return node


def list_node(op: Operation, args: Sequence[Node], types: Sequence[Type], size: int) -> list[Node]:
    """Gives a node for each result of the operation, which counts as `size` operators."""
    whole = Node(op, tuple(args), BOOL, ())
    whole.depth += size
    results = [Node(_pick(position), (whole,), dtype, shape) for position, (dtype, shape) in enumerate(types)]
    whole.results = [weakref.ref(result) for result in results]
    return results
