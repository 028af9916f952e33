# SPDX-License-Identifier: LGPL-2.1-or-later
"""Operations that hold programs, and have a list of results. All programs of one operation take its operands as their inputs."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Any, Callable

from gsched._lazy.emitter import Emitter
from gsched._lazy.nodes import IDENTITY, Result, Update
from gsched._lazy.programs import Instruction, Program


class Call:
    """A call of a jitted function. Its trace keeps this object, whose identity finds the plan without a look at the program."""

    def __init__(self, program: Program) -> None:
        self.program = program
        # The places of the operands of which it changes a small part.
        self.updated = [~args[0] for op, args in program.instructions if type(op) is Update and args[0] < 0]

    def emit(self, emitter: Emitter, args: list[Any]) -> list[Any]:
        raise AssertionError("A plan inlines its calls")


def inline_calls(program: Program) -> Program:
    """Puts each call's instructions in its place, so that its updates can be made in place as any others."""
    instructions: list[Instruction] = []
    results = _append_program(instructions, program, operator.invert)
    return Program(tuple(instructions), tuple(results))


def _append_program(instructions: list[Instruction], program: Program, name_input: Callable[[int], int]) -> list[int]:
    """Gives the new names of its results. `name_input` gives that of the input at an index."""
    names: list[Any] = []  # for each of its instructions: the new name, or for a call a list of those

    def rename(name: int) -> Any:
        return names[name] if name >= 0 else name_input(~name)

    for op, old_args in program.instructions:
        args = [rename(name) for name in old_args]
        if isinstance(op, Call):
            names.append(_append_call(instructions, op, args))
        elif isinstance(op, Result) and isinstance(args[0], list):
            names.append(args[0][op.position])
        else:
            names.append(len(instructions))
            instructions.append((op, tuple(args)))
    return [rename(name) for name in program.results]


def _append_call(instructions: list[Instruction], call: Call, args: list[int]) -> list[int]:
    results = _append_program(instructions, call.program, args.__getitem__)

    # Each result needs a tensor of its own, since a later update may overwrite that.
    taken = set(args)
    for place, name in enumerate(results):
        if name in taken:
            results[place] = len(instructions)
            instructions.append((IDENTITY, (name,)))
        taken.add(name)
    return results


@dataclass(frozen=True)
class Loop:
    """The body's results take the place of the first operands for the next round. The test has one result."""

    test: Program
    body: Program
    max_rounds: int

    def emit(self, emitter: Emitter, args: list[Any]) -> list[Any]:
        state = [emitter.add_variable(first_value) for first_value in args[:len(self.body.results)]]
        inputs = [*state, *args[len(state):]]
        n_outer_checks = len(emitter.flags)
        more = emitter.add_variable(emitter.run(self.test, inputs)[0])

        with emitter.graph.repeat(self.max_rounds, while_=more):
            # A result that goes straight to its variable saves a copy in each round.
            targets = {result: ~place for place, result in enumerate(self.body.results)}
            values = emitter.run(self.body, inputs, writable=[~place for place in range(len(state))], targets=targets)
            goes_on = emitter.run(self.test, [*values, *inputs[len(state):]])[0]

            # An error ends it, as an exception would. A search that has run past its array might never end otherwise.
            for has_failed in emitter.flags[n_outer_checks:]:
                goes_on = emitter.apply("And", goes_on, emitter.apply("Not", has_failed))
            emitter.assign(more, goes_on)

            # Any other result may itself be one of the variables, so all are read before the first is written.
            late = {place: emitter.apply("Identity", value) for place, value in enumerate(values) if value is not state[place]}
            for place, value in late.items():
                emitter.assign(state[place], value)
        return state


@dataclass(frozen=True)
class Choice:
    """The last operand is the flag."""

    if_true: Program
    if_false: Program

    def emit(self, emitter: Emitter, args: list[Any]) -> list[Any]:
        with emitter.graph.if_(args[-1]):
            results = [emitter.add_variable(value) for value in emitter.run(self.if_true, args[:-1])]
        with emitter.graph.else_():
            for result, value in zip(results, emitter.run(self.if_false, args[:-1])):
                emitter.assign(result, value)
        return results
