# SPDX-License-Identifier: LGPL-2.1-or-later
"""Gives a traced function as a graph, which programs in other languages can load and run."""

from __future__ import annotations

import inspect
import re
from typing import Any, Callable, Sequence

import gsched as gs
from gsched._lazy import evaluation
from gsched._lazy.emitter import Emitter
from gsched._lazy.library import checking_arguments
from gsched._lazy.nodes import Node
from gsched._numbers import number_text
from gsched._operands import as_array
from gsched._traced import COMPUTED, Argument, Traced
from gsched._traced_numbers import TracedNumber, can_be_traced
from gsched._tracing import is_array
from gsched._trees import flatten, name_leaves


class _Expression:
    """Stands in for a number, and writes down the arithmetic on it as a graph's expression."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


def _add_operators() -> None:
    # An expression divides integers as integers.
    for name, pattern in (("add", "({} + {})"), ("sub", "({} - {})"), ("mul", "({} * {})"), ("truediv", "(1.0 * {} / {})")):
        setattr(_Expression, f"__{name}__", lambda a, b, pattern=pattern: _Expression(pattern.format(a, b)))
        setattr(_Expression, f"__r{name}__", lambda a, b, pattern=pattern: _Expression(pattern.format(b, a)))


_add_operators()


def _as_name(text: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", text, flags=re.ASCII)


def _add_parameters(emitter: Emitter, traced: Traced, leaves: Sequence[Any], names: Sequence[str]) -> list[Any]:
    """Gives the leaves with an expression for each number that is free to change."""
    symbols = list(leaves)
    for place, x in enumerate(leaves):
        if can_be_traced(x) and place not in traced.fixed:
            emitter.graph.add_param(names[place], x)
            symbols[place] = _Expression(names[place])
    return symbols


def _add_other_input(emitter: Emitter, node: Node, symbols: Sequence[Any]) -> Any:
    """What the function reads besides its arrays: a plain number, an array from outside, or arithmetic on its numbers."""
    if isinstance(node.number, str):
        return emitter.add_number(node.number, node.dtype)
    if type(node.number) is not TracedNumber:
        return emitter.graph.add_array(None, evaluation.read(node))
    value = node.number.compute(symbols)
    if isinstance(value, _Expression):
        return emitter.add_expression(value.text, node.dtype)
    return emitter.add_number(number_text(value, node.dtype), node.dtype)


def export_graph(function: Callable[..., Any], args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    # The function is traced with all of its arguments as keywords, since those become the graph's names.
    bound = inspect.signature(function).bind(*args, **keywords)
    bound.apply_defaults()

    def call(**named: Any) -> Any:
        arguments = inspect.BoundArguments(bound.signature, named)  # type: ignore[arg-type]
        return function(*arguments.args, **arguments.kwargs)

    given, structure = flatten(((), dict(bound.arguments)))
    leaves = [as_array(x) if is_array(x) else x for x in given]
    names = [_as_name(name) for name in name_leaves(flatten(dict(bound.arguments))[1], "")]
    traced = Traced(call, leaves, structure)
    if traced.written:
        raise TypeError("A graph keeps nothing between runs, so the function cannot update an array from outside, or draw from a "
                        "generator that it has not made. Make that array an argument")

    emitter = Emitter(has_checks=False)
    with checking_arguments():
        _build(emitter, traced, leaves, names)
    return emitter.graph


def _build(emitter: Emitter, traced: Traced, leaves: Sequence[gs.Array], names: Sequence[str]) -> None:
    symbols = _add_parameters(emitter, traced, leaves, names)
    inputs = {place: emitter.add_input(names[place], leaves[place].dtype, leaves[place].shape) for place in traced.places}
    others = [_add_other_input(emitter, node, symbols) for node in traced.others]
    # A result may be an input itself, so each is copied before an input is updated.
    computed = emitter.run(traced.call.program, [*inputs.values(), *others])
    results = iter([emitter.apply("Identity", value) for value in computed])

    outputs = dict(zip(map(_as_name, name_leaves(traced.structure, "result")), traced.given))
    values = {name: next(results) for name, kept in outputs.items() if kept is COMPUTED}
    for place in traced.updated:
        emitter.assign(inputs[place], next(results))
    for name, kept in outputs.items():
        if kept is COMPUTED:
            emitter.add_output(name, values[name])
        elif type(kept) is Argument:
            emitter.add_output(name, inputs[kept.place])
