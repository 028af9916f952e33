# SPDX-License-Identifier: LGPL-2.1-or-later
"""Loops and conditions that stay on the device. Their functions are traced at each call, unless that is inside `jit`."""

from __future__ import annotations

import operator
from typing import Any, Callable, Sequence, overload

import gsched as gs
from gsched._lazy.control import Choice, Loop
from gsched._lazy.dtypes import BOOL
from gsched._lazy.evaluation import record_list
from gsched._lazy.nodes import Node, list_types
from gsched._lazy.variables import Variable
from gsched._numbers import WEAK_TYPES, promote
from gsched._operands import Operand, as_array, find_type, to_node, wrap
from gsched._tracing import Recording
from gsched._trees import Structure, flatten, flatten_as, rebuild

MAX_ROUNDS = (1 << 32) - 1


def _as_flag(given: Operand, what: str) -> Node:
    flag = as_array(given, BOOL)
    if flag.size != 1:
        raise ValueError(f"{what} must be one truth value, and has the shape {flag.shape}: use any() or all()")
    return flag.reshape(())._node


def _flatten_as(structure: Structure, tree: Any, what: str) -> list[Any]:
    leaves = flatten_as(structure, tree)
    if leaves is None:
        raise TypeError(f"{what} must have the same tuples, lists and dictionaries")
    return leaves


def _read_leaf(x: Any) -> Any:
    """Gives a node, or a Python number, whose type is still open."""
    return x if type(x) in WEAK_TYPES else as_array(x)._node


def _settle(own: Any, other: Any) -> Node:
    """Of two that `_read_leaf()` has given, a number takes the other's type, as it would in a sum."""
    if isinstance(own, Node):
        return own
    other_type = other.dtype if isinstance(other, Node) else find_type(other)
    return to_node(own, promote(find_type(own), other_type))


def _check_alike(first: Sequence[Node], second: Sequence[Node], what: str) -> None:
    for place, (one, other) in enumerate(zip(first, second)):
        if one.dtype is not other.dtype or one.shape != other.shape:
            raise TypeError(f"{what} must have the same types and shapes. Item {place} is {one.dtype} of the shape {one.shape} in "
                            f"the first, and {other.dtype} of {other.shape} in the second")


def _finish(results: Sequence[Node], structure: Structure, written: Sequence[Variable]) -> Any:
    """The last results are the new values of arrays from outside."""
    n_own = len(results) - len(written)
    for variable, node in zip(written, results[n_own:]):
        variable.assign(node)
    return rebuild(structure, map(wrap, results[:n_own]))


@overload
def while_loop(condition: Callable[[gs.Array], Operand], body: Callable[[gs.Array], gs.Array], state: gs.Array, *,
               max_rounds: int = MAX_ROUNDS) -> gs.Array: ...


@overload
def while_loop(condition: Callable[[Any], Operand], body: Callable[[Any], Any], state: Any, *,
               max_rounds: int = MAX_ROUNDS) -> Any: ...


def while_loop(condition: Callable[[Any], Operand], body: Callable[[Any], Any], state: Any, *, max_rounds: int = MAX_ROUNDS) -> Any:
    """Does `while condition(state): state = body(state)` on the device, and gives the last state.

    The state is arrays and numbers, in any tuples, lists and dictionaries. It keeps its types and shapes, and is a copy of what was
    given. A number starts as i64 or f32. The body may also update other arrays in place.
    """
    if not 0 <= operator.index(max_rounds) <= MAX_ROUNDS:
        raise ValueError(f"max_rounds is from 0 to {MAX_ROUNDS}, and {max_rounds} was given")
    leaves, structure = flatten(state)
    given = [as_array(x) for x in leaves]
    first = [x._node for x in given]

    def run_condition(arrays: list[gs.Array]) -> list[Node]:
        return [_as_flag(condition(rebuild(structure, iter(arrays))), "The condition")]

    def run_body(arrays: list[gs.Array]) -> list[Node]:
        what = "The state and the body's result"
        result = _flatten_as(structure, body(rebuild(structure, iter(arrays))), what)
        nodes = [_settle(_read_leaf(x), old) for x, old in zip(result, first)]
        _check_alike(first, nodes, what)
        return nodes

    test = Recording(given, run_condition)
    if test.written or test.updated:
        raise TypeError("The condition cannot update an array, or draw random numbers")
    step = Recording(given, run_body)

    # An array from outside that the body updates is carried from round to round as the state is.
    written = list(step.written)
    others = [variable.node for variable in written]
    carried = list_types([*first, *others])
    body_program = step.make_program([*step.results, *step.written.values()], others)
    loop = Loop(test.make_program(test.results, others), body_program, operator.index(max_rounds))
    results = record_list(loop, [*first, *others], carried, len(body_program.instructions))
    return _finish(results, structure, written)


def cond(flag: Operand, if_true: Callable[..., Any], if_false: Callable[..., Any], /, *operands: Any) -> Any:
    """Does `if_true(*operands) if flag else if_false(*operands)` on the device, where only one of them runs.

    Both give the same types and shapes, or None. They may update arrays in place.
    """
    decider, what = _as_flag(flag, "The flag"), "The results of both branches"
    structure: Structure = None
    gives_none = False

    def run_first(_: list[gs.Array]) -> list[Any]:
        nonlocal structure, gives_none
        result = if_true(*operands)
        gives_none = result is None
        leaves, structure = flatten(() if gives_none else result)
        return [_read_leaf(x) for x in leaves]

    def run_second(_: list[gs.Array]) -> list[Any]:
        result = if_false(*operands)
        return [_read_leaf(x) for x in _flatten_as(structure, () if result is None else result, what)]

    first, second = Recording((), run_first), Recording((), run_second)

    # A number in one branch takes its type from the other.
    pairs = list(zip(first.results, second.results))
    first.results = [_settle(one, other) for one, other in pairs]
    second.results = [_settle(other, one) for one, other in pairs]
    _check_alike(first.results, second.results, what)

    # An array from outside that either updates is a further result of both.
    written = list({**first.written, **second.written})
    others: list[Node] = []
    programs = []
    for branch in (first, second):
        last_values = [branch.written.get(variable, variable.node) for variable in written]
        programs.append(branch.make_program([*branch.results, *last_values], others))

    types = list_types([*first.results, *[variable.node for variable in written]])
    size = sum(len(program.instructions) for program in programs)
    result = _finish(record_list(Choice(*programs), [*others, decider], types, size), structure, written)
    return None if gives_none else result
