# SPDX-License-Identifier: LGPL-2.1-or-later
"""Records operations, submits them when a value is needed or too many are pending, and waits for them.

One lock guards the change of nodes into leaves, and the caches of plans. Nothing waits for a device while it holds that.
"""

from __future__ import annotations

import collections
import functools
import threading
import weakref
from typing import Any, Callable, Collection, Sequence

import numpy as np
from gi.overrides._gsched_common import view
from gi.overrides._gsched_waits import interruptibly
from numpy.typing import NDArray

from gsched._lazy.devices import Device, default_device
from gsched._lazy.dtypes import NAMES, DType
from gsched._lazy.library import GLib, Gsched, Plain, convert_error
from gsched._lazy.nodes import Clock, Node, Operation, Shape, Type, Update, check_rank, list_node, operator
from gsched._lazy.programs import by_serial, find_pending, make_program

# Work is submitted unasked once a chain of it is this long, or once this much has been allocated since its start.
MAX_DEPTH = 64
MAX_BYTES_WHILE_PENDING = 256 << 20
MIN_LARGE_SIZE = 32

# Others can change the memory of a leaf that has one of these depths, so what reads it is submitted at once. A buffer's
# writers then queue behind that work. The host's do not, so it is also waited for.
SHARED_BUFFER_DEPTH = 1 << 30
SHARED_HOST_DEPTH = 1 << 40

# Up to here a copy is quicker than a view of the library's bytes.
MAX_COPIED_BYTES = 32 << 10

_lock = threading.RLock()


class NoValueError(TypeError):
    def __str__(self) -> str:
        return ("The array has no value here, since it depends on what a function reads that jit, while_loop or cond traces. "
                "Use where(), cond() or while_loop() to decide by it, and return it to read it")


class Tracing(threading.local):
    """While a thread traces a function, nothing that it records runs unasked."""

    trace: Any = None
    last_large: Sequence[weakref.ref[Node]] = ()  # the results of the thread's last large operation


tracing = Tracing()


def record(op: Operation, args: tuple[Node, ...], dtype: DType, shape: Shape, device: Device | None = None) -> Node:
    check_rank(shape)
    node = Node(op, args, dtype, shape, device)
    if 0 in shape:
        return Node(operator("ConstantOfShape", shape=shape, dtype=NAMES[dtype]), (), dtype, shape, node.device)
    if node.depth > MAX_DEPTH or Clock.n_bytes - node.birth > MAX_BYTES_WHILE_PENDING:
        _submit_unasked([node])
    return node


def record_list(op: Operation, args: Sequence[Node], types: Sequence[Type], size: int = 0) -> list[Node]:
    """For an operation with a list of results, which adds `size` operators to a graph."""
    if size >= MIN_LARGE_SIZE and tracing.trace is None:
        # Two large ones gain nothing from sharing a graph, and a loop would compile them again for each way to combine them.
        submit([node for reference in tracing.last_large if (node := reference()) is not None])
        results = list_node(op, args, types, 0)
        tracing.last_large = [weakref.ref(node) for node in results]
    else:
        results = list_node(op, args, types, size)
    if results and (results[0].depth > MAX_DEPTH or Clock.n_bytes - results[0].birth > MAX_BYTES_WHILE_PENDING):
        _submit_unasked(results)
    return results


def _submit_unasked(nodes: Sequence[Node]) -> None:
    if tracing.trace is not None:
        return
    reads_host_memory = nodes[0].depth > SHARED_HOST_DEPTH
    submit(nodes)
    if reads_host_memory:
        for node in nodes:
            _call_waiting(Plain.Event.wait, fetch(node))


def get_device(node: Node) -> Device:
    return node.device or default_device()


def submit(nodes: Sequence[Node]) -> None:
    """Makes leaves of the nodes. Their buffers may not be written yet."""
    if tracing.trace is not None:
        _check_are_constant(nodes, tracing.trace.first_serial)
    for node in nodes:
        if node.op is None:
            _check_has_value(node)
            continue
        device = get_device(node)
        try:
            with _lock:
                _submit_on(device, [other for other in nodes if other.op is not None and get_device(other) is device])
        except GLib.Error as error:
            raise convert_error(error) from None
        if len(device._in_flight) > 1:
            device._retire_runs()


def _check_has_value(node: Node) -> None:
    if node.buffer is None and not isinstance(node.number, str):
        raise NoValueError


def _check_are_constant(nodes: Sequence[Node], first_serial: int) -> None:
    """What comes from outside a traced function may differ each time that it runs."""
    read = [*nodes, *(arg for node in find_pending(nodes, first_serial) for arg in node.args)]
    if any(node.serial < first_serial for node in read):
        raise NoValueError


def _submit_on(device: Device, wanted: list[Node]) -> None:
    if not wanted:
        return
    uses = find_pending(wanted)

    # What an array or other pending work still needs is stored, and the rest is free to be fused. So is what else an operation
    # gives, rather than computed again.
    stored = set(wanted)
    for node, count in uses.items():
        if node.results:
            stored.update([result for reference in node.results if (result := reference()) and result.op is not None])
        elif node.n_uses > count or node.is_held:
            stored.add(node)
    results = sorted(stored, key=by_serial)
    inputs: list[Node] = []
    program = make_program(stored.union(uses), results, inputs)
    for node in inputs:
        if node.buffer is None:
            _check_has_value(node)
        elif node.home is not device:
            # It has no device of its own.
            moved = Gsched.Buffer.new_from_bytes(device.context, NAMES[node.dtype], node.shape, node.buffer.read())
            node.buffer, node.home = moved, device

    device._submit(program, inputs, results, _find_spare(uses, inputs))


def _find_spare(pending: Collection[Node], inputs: Sequence[Node]) -> tuple[int, ...]:
    """The indices of the inputs that are updated, and whose old values only this work needs."""
    updated = {node.args[0] for node in pending if type(node.op) is Update}
    if not updated:
        return ()
    uses = collections.Counter(arg for node in pending for arg in node.args)
    return tuple([index for index, node in enumerate(inputs) if node in updated and node.buffer is not None
                  and node.n_uses == uses[node] and not node.is_held and node.depth < SHARED_BUFFER_DEPTH])


def fetch(node: Node) -> Any:
    """Gives an event that ends when a leaf's values are on its device."""
    try:
        return node.buffer.prefetch(node.home._hardware)
    except GLib.Error as error:
        raise convert_error(error) from None


def _call_waiting(method: Callable[..., Any], instance: Any) -> Any:
    try:
        return interruptibly(functools.partial(method, instance), None)
    except GLib.Error as error:
        raise convert_error(error) from None


def raise_failed_checks(node: Node) -> None:
    for check in node.checks:
        check.raise_if_failed()
    node.checks = ()


def wait(nodes: Sequence[Node]) -> None:
    submit(nodes)
    for node in nodes:
        _call_waiting(Plain.Event.wait, fetch(node))
        raise_failed_checks(node)
        node.home._retire_runs()


def read(node: Node) -> NDArray[Any]:
    """Gives a copy of the values."""
    if 0 in node.shape:
        return np.empty(node.shape, node.dtype)
    submit([node])
    contents = _call_waiting(Plain.Buffer.read, node.buffer)
    raise_failed_checks(node)
    node.home._retire_runs()
    if node.n_bytes <= MAX_COPIED_BYTES:
        return np.frombuffer(contents.get_data(), node.dtype).reshape(node.shape).copy()
    return view(contents, NAMES[node.dtype], node.shape)
