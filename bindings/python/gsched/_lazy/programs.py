# SPDX-License-Identifier: LGPL-2.1-or-later
"""A program is what some nodes compute, without their data. Equal work gives an equal program, which finds its plan."""

from __future__ import annotations

import operator
from typing import Any, Container, Iterable, NamedTuple, Sequence

from gsched._lazy.nodes import Node, Operation

by_serial = operator.attrgetter("serial")

# An operation, and the names of its operands.
Instruction = tuple[Operation, tuple[int, ...]]


class Program(NamedTuple):
    """A value is named by the index of its instruction, or by the complement (~) of the index of an input."""

    instructions: tuple[Instruction, ...]
    results: tuple[int, ...]


def find_pending(results: Iterable[Node], within: Container[Node] | None = None) -> dict[Node, int]:
    """The operations that the results need, with the uses of each among them. `within` limits them, as to those of a trace."""
    uses = {node: 0 for node in results if node.op is not None and (within is None or node in within)}
    stack = list(uses)
    while stack:
        for arg in stack.pop().args:
            if arg in uses:
                uses[arg] += 1
            elif arg.op is not None and (within is None or arg in within):
                uses[arg] = 1
                stack.append(arg)
    return uses


def make_program(pending: Iterable[Node], results: Iterable[Node], inputs: list[Node]) -> Program:
    """Any other node that they read is an input, which is appended to `inputs` unless it is there."""
    names = {node: ~index for index, node in enumerate(inputs)}
    instructions: list[tuple[Any, tuple[int, ...]]] = []

    def add_input(node: Node) -> int:
        names[node] = name = ~len(inputs)
        inputs.append(node)
        return name

    for node in sorted(pending, key=by_serial):
        names[node] = len(instructions)
        instructions.append((node.op, tuple([names[arg] if arg in names else add_input(arg) for arg in node.args])))
    return Program(tuple(instructions), tuple([names[node] if node in names else add_input(node) for node in results]))


def find_last_reads(program: Program) -> dict[int, int]:
    """For each value that is used: the last instruction that reads it, or their count for a result."""
    last_reads = {arg: index for index, (_, args) in enumerate(program.instructions) for arg in args}
    return last_reads | dict.fromkeys(program.results, len(program.instructions))


def find_sources(program: Program, n_inputs: int, checks: Sequence[range]) -> list[int]:
    """For each result, a bit for each input that it depends on, and above those one for each check that it does.

    `checks` has the numbers of those that each instruction makes.
    """
    sources = {~index: 1 << index for index in range(n_inputs)}
    for index, (_, args) in enumerate(program.instructions):
        sources[index] = sum(1 << (n_inputs + check) for check in checks[index])
        for arg in args:
            sources[index] |= sources[arg]
    return [sources[result] for result in program.results]
