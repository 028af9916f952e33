# SPDX-License-Identifier: LGPL-2.1-or-later
"""Arrays to and from NumPy, DLPack, buffers, other devices and asyncio.

An array that shares its memory is not lazy, since others can change that memory at any time: what reads it is submitted at once,
and an update writes it at once.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import gsched as gs
from gsched._lazy import evaluation
from gsched._lazy.devices import Device, DeviceLike, as_device, as_optional_device, default_device
from gsched._lazy.dtypes import as_dtype, find_dtype
from gsched._lazy.nodes import Node, buffer_leaf
from gsched._lazy.variables import Variable, copy_node
from gsched._operands import new_array
from gsched._views import find_offset, is_contiguous, view_on_host

if TYPE_CHECKING:
    from gsched._array import Array

DLPACK_CPU = 1
HAS_DLPACK_VERSIONS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


def _share_leaf(buffer: Any, device: Device, depth: int) -> Node:
    """The depth is one of those that mark a leaf as shared."""
    node = buffer_leaf(buffer, device, find_dtype(buffer.get_dtype()), buffer.shape, device)
    node.depth = depth
    return node


def _take_buffer(variable: Variable) -> Any:
    """Gives a buffer with the variable's values, that no pending work is still to read."""
    node = variable.node
    evaluation.submit([node])
    if node.n_uses > 0:
        node = copy_node(node)
        evaluation.submit([node])
    evaluation.raise_failed_checks(node)
    return node.buffer


# Buffers


def from_buffer(buffer: Any) -> Array:
    return new_array(_share_leaf(buffer, as_device(buffer.get_context()), evaluation.SHARED_BUFFER_DEPTH))


def to_buffer(self: Array) -> Any:
    """Gives a `Gsched.Buffer` that shares the array's memory, in the context `array.device.context`. It does not wait."""
    variable = self._variable
    if not is_contiguous(variable.node.shape, self._steps):
        raise ValueError("A buffer's elements follow each other, and this view's do not: use copy().to_buffer()")

    if not variable.is_shared:
        buffer = _take_buffer(variable)
        variable.hold(_share_leaf(buffer, as_device(buffer.get_context()), evaluation.SHARED_BUFFER_DEPTH))
    if not self._steps:
        return variable.node.buffer
    offset = find_offset(variable.node.shape, self._steps) if self.size else 0
    return variable.node.buffer.slice(offset, self.shape)


# The host's memory


class _MappedMemory:
    """The base of a NumPy array, which keeps a buffer mapped."""

    def __init__(self, buffer: Any) -> None:
        self.mapping = buffer.map()
        self.array = self.mapping.array
        self.__array_interface__ = self.array.__array_interface__


def _is_on_host(device: Device) -> bool:
    return device.id == "cpu"


def _hold_memory(variable: Variable, memory: NDArray[Any], device: Device) -> None:
    variable.hold(_share_leaf(device.context.wrap(memory), device, evaluation.SHARED_HOST_DEPTH))
    variable.memory = memory


def from_memory(memory: NDArray[Any], device: Device | None, copy: bool | None) -> Array:
    """Shares a NumPy array's memory where that can be done, and is not forbidden."""
    dtype = as_dtype(memory.dtype)
    target = device or (as_device("cpu") if copy is False else default_device())
    can_share = _is_on_host(target) and memory.flags.c_contiguous and memory.flags.aligned and memory.dtype.isnative
    if copy is False and not can_share and memory.size > 0:
        raise BufferError("Only the device “cpu” shares the host's memory, and only an array whose elements follow each other")
    if copy or not can_share or memory.size == 0:
        return gs.asarray(memory, device=device)

    array = gs.empty(memory.shape, dtype)
    _hold_memory(array._variable, memory, target)
    return array


def _share_memory(x: Array) -> NDArray[Any] | None:
    """Gives the array's own memory, or None if the host cannot keep hold of that."""
    variable = x._variable
    if variable.memory is None:
        if not _is_on_host(x.device) or variable.is_shared or math.prod(variable.node.shape) == 0:
            return None
        evaluation.wait([variable.node])
        _hold_memory(variable, np.asarray(_MappedMemory(_take_buffer(variable))), x.device)
    assert variable.memory is not None
    return view_on_host(variable.memory, x._steps)


def to_numpy(self: Array, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
    """Gives a copy, unless `copy` is False."""
    if copy is not False:
        values = evaluation.read(self._node)
        return values if dtype is None else values.astype(dtype, copy=False)

    shared = _share_memory(self) if dtype is None or self.dtype == dtype else None
    if shared is None:
        raise ValueError("Only an array on the device “cpu” can be given without a copy, and only with its own type")
    return shared


def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Array:
    """Takes an array of another library that lies in the host's memory. On the device "cpu" both share that memory."""
    if isinstance(x, gs.Array):
        return gs.asarray(x, device=device, copy=copy)
    # NumPy's own need no capsule, which before NumPy 2 would be read-only.
    return from_memory(x.view(np.ndarray) if isinstance(x, np.ndarray) else np.from_dlpack(x), as_optional_device(device), copy)


def get_dlpack_device(self: Array, /) -> tuple[int, int]:
    """What an array exports lies in the host's memory, wherever the array does."""
    return DLPACK_CPU, 0


def to_dlpack(self: Array, /, *, stream: Any = None, max_version: tuple[int, int] | None = None,
              dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> Any:
    if stream is not None:
        raise ValueError("The host's memory has no streams")
    if dl_device is not None and tuple(dl_device) != get_dlpack_device(self):
        raise BufferError(f"An array can be exported only to the host, and the device {dl_device} was asked for")

    memory: Any = None if copy else _share_memory(self)
    if memory is None and copy is False and self.size > 0:
        raise BufferError("Only an array on the device “cpu” can be exported without a copy")
    if memory is None or (copy is None and not memory.flags.writeable):
        memory = to_numpy(self)
    # A consumer must also take a capsule without a version.
    if max_version is None or not HAS_DLPACK_VERSIONS:
        return memory.__dlpack__()
    return memory.__dlpack__(max_version=max_version)


# Other devices


def to_device(self: Array, device: DeviceLike, /, *, stream: Any = None) -> Array:
    """Gives the array itself if it is tied to that device, and otherwise a copy that is."""
    if stream is not None:
        raise ValueError("gsched orders work by itself, and has no streams")
    target = as_device(device)
    if self._variable.node.device is target:
        return self
    if self._variable.node.device is None:
        return new_array(self._node, target)
    return gs.asarray(to_numpy(self), device=target)
