# SPDX-License-Identifier: LGPL-2.1-or-later
"""Records operations, submits them when a value is needed or too many are pending, and waits for them.

One lock guards the change of nodes into leaves, and the caches of plans. Nothing waits for a device while it holds that.

An update overwrites a leaf's buffer when no array holds the leaf and it has no other use. Code that keeps a node while another
thread may update its array holds the node's token as a claim, which counts as a use.

A node is heavy if it has a large buffer, or is pending work that keeps one alive.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import threading
import weakref
from typing import Any, Callable, Collection, Container, Sequence

import numpy as np
from gi.overrides._gsched_common import view
from gi.overrides._gsched_waits import call_locked, interruptibly
from numpy.typing import NDArray

from gsched._lazy.control import Call
from gsched._lazy.devices import Device, default_device
from gsched._lazy.dtypes import NAMES, DType
from gsched._lazy.library import DeviceError, GLib, Gsched, Plain, convert_error
from gsched._lazy.nodes import Clock, Node, Operation, Operator, Result, Shape, Type, Update, check_rank, list_node, operator
from gsched._lazy.programs import by_serial, find_pending, make_program

# Work is submitted unasked once a chain of it is this long, or once this much has been allocated while it kept a large buffer.
MAX_DEPTH = 64
MAX_BYTES_WHILE_PENDING = 256 << 20
BYTES_BETWEEN_LOOKS = MAX_BYTES_WHILE_PENDING // 8
# An operation that adds this many operators, such as a model or a jitted function, shares its graph with no other such.
MIN_LARGE_SIZE = 32

# Others can change the memory of a leaf that has one of these depths, so what reads it is submitted at once. A buffer's
# writers then queue behind that work. The host's do not, so it is also waited for.
SHARED_BUFFER_DEPTH = 1 << 30
SHARED_HOST_DEPTH = 1 << 40

# Up to here a copy is quicker than a view of the library's bytes.
MAX_COPIED_BYTES = 32 << 10

_lock = threading.RLock()
# The heavy operations that may still be pending. A WeakSet runs Python when a member dies, and that would swallow Ctrl-C.
_heavy: set[weakref.ref[Node]] = set()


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
    if node.depth > MAX_DEPTH or node.is_heavy:
        submit_if_due(node)
    return node


def record_update(op: Operator, args: tuple[Node, ...]) -> Node:
    """Changes a small part of the first operand. It submits nothing, since an array still holds that, and so it would be copied."""
    return Node(Update(op), args, args[0].dtype, args[0].shape)


def record_list(op: Operation, args: Sequence[Node], types: Sequence[Type], size: int = 0, is_update: bool = False) -> list[Node]:
    """For an operation with a list of results, which adds `size` operators to a graph. An update is left to `submit_if_due()`."""
    if size >= MIN_LARGE_SIZE and tracing.trace is None:
        # Two large ones gain nothing from sharing a graph, and a loop would compile them again for each way to combine them.
        submit([node for reference in tracing.last_large if (node := reference()) is not None])
        results = list_node(op, args, types, 0)
        tracing.last_large = [weakref.ref(node) for node in results]
    else:
        results = list_node(op, args, types, size)
    if results and not is_update and (results[0].depth > MAX_DEPTH or results[0].is_heavy):
        for node in results:
            submit_if_due(node)
    return results


def submit_if_due(node: Node) -> None:
    """Keeps pending work within its bounds, after that node has been recorded."""
    if node.op is None or tracing.trace is not None:
        return
    if node.depth > MAX_DEPTH:
        _submit_chain(node)
    elif node.is_heavy:
        node.birth = Clock.n_bytes
        _heavy.add(weakref.ref(node, _heavy.discard))
        if Clock.n_bytes - Clock.n_bytes_at_last_look > BYTES_BETWEEN_LOOKS:
            _release_old_buffers()


def _release_old_buffers() -> None:
    """Submits the heavy work of all arrays, if some has been pending for too long.

    In `means.append(load(name).mean())` no later operation depends on a mean, and each would keep its whole input.
    """
    Clock.n_bytes_at_last_look = Clock.n_bytes
    held, is_due = [], False
    for reference in _heavy.copy():
        node = reference()
        if node is None or node.op is None:
            _heavy.discard(reference)
            continue
        if node.is_held:
            held.append(node)
        if Clock.n_bytes - node.birth > MAX_BYTES_WHILE_PENDING:
            _heavy.discard(reference)
            is_due = True
    if not is_due:
        return

    # One at a time, those of a loop find the same plan. An error is raised again when its array is read.
    for node in sorted(held, key=by_serial):
        with contextlib.suppress(MemoryError, DeviceError, NoValueError):
            submit([node])


def _list_siblings_locked(node: Node) -> list[Node]:
    if type(node.op) is not Result:
        return [node]
    return [result for reference in node.args[0].results if (result := reference())]


def _submit_chain(node: Node) -> None:
    """With one result of an operation it submits the others, which no array may hold yet."""
    nodes = call_locked(_lock, _list_siblings_locked, node)
    reads_host_memory = node.depth > SHARED_HOST_DEPTH
    submit(nodes)
    if reads_host_memory:
        for result in nodes:
            _call_waiting(Plain.Event.wait, fetch(result))


def get_device(node: Node) -> Device:
    return node.device or default_device()


def submit(nodes: Sequence[Node]) -> None:
    """Makes leaves of the nodes. Their buffers may not be written yet."""
    if tracing.trace is not None:
        _check_are_constant(nodes, tracing.trace)
    for node in nodes:
        if node.op is None:
            _check_has_value(node)
            continue
        device = get_device(node)
        try:
            call_locked(_lock, _submit_locked, device, nodes)
        except GLib.Error as error:
            raise convert_error(error) from None
        if len(device._in_flight) > 1:
            device._retire_runs()


def _check_has_value(node: Node) -> None:
    if node.buffer is None and not isinstance(node.number, str):
        raise NoValueError


def _check_are_constant(nodes: Sequence[Node], trace: Container[Node]) -> None:
    """A trace may read only a value that it has made of constants. What comes from outside may differ in a later call."""
    read = [*nodes, *(arg for node in find_pending(nodes, trace) for arg in node.args)]
    if any(node not in trace for node in read):
        raise NoValueError


def _submit_locked(device: Device, nodes: Sequence[Node]) -> None:
    """Submits those of the nodes that are pending on the device."""
    wanted = [node for node in nodes if node.op is not None and get_device(node) is device]
    if not wanted:
        return
    uses = find_pending(wanted)

    # What an array or other pending work still needs is stored, and the rest is free to be fused. An operation with several
    # results also stores those that were not asked for, rather than run again for them.
    stored, updated = set(wanted), set()
    for node, count in uses.items():
        if node.results:
            for reference in node.results:
                if (result := reference()) and result not in uses and result.op is not None:
                    stored.add(result)
        elif node.n_uses > count or node.is_held:
            stored.add(node)
        if type(node.op) is Update:
            updated.add(node.args[0])
        elif type(node.op) is Call and node.op.updated:
            updated.update(map(node.args.__getitem__, node.op.updated))

    results = sorted(stored, key=by_serial)
    inputs: list[Node] = []
    program = make_program(stored.union(uses), results, inputs)
    for node in inputs:
        if node.buffer is None:
            _check_has_value(node)
        elif node.home is not device:
            _move(node, device)
    device._submit(program, inputs, results, _find_spare(uses, inputs, updated) if updated else ())


def _move(node: Node, device: Device) -> None:
    assert node.device is None, "arrays that are tied to different devices never meet"
    node.buffer = Gsched.Buffer.new_from_bytes(device.context, NAMES[node.dtype], node.shape, node.buffer.read())
    node.home = device


def _find_spare(pending: Collection[Node], inputs: Sequence[Node], updated: Collection[Node]) -> tuple[int, ...]:
    """The indices of the inputs that are updated, and whose old values only this work needs."""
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
    claims = [node.token for node in nodes]
    submit(nodes)
    for node in nodes:
        _call_waiting(Plain.Event.wait, fetch(node))
        raise_failed_checks(node)
        node.home._retire_runs()
    del claims


def read(node: Node) -> NDArray[Any]:
    """Gives a copy of the values."""
    if 0 in node.shape:
        return np.empty(node.shape, node.dtype)
    claim = node.token
    submit([node])
    contents = _call_waiting(Plain.Buffer.read, node.buffer)
    del claim
    raise_failed_checks(node)
    node.home._retire_runs()
    if node.n_bytes <= MAX_COPIED_BYTES:
        return np.frombuffer(contents.get_data(), node.dtype).reshape(node.shape).copy()
    return view(contents, NAMES[node.dtype], node.shape)
