# SPDX-License-Identifier: LGPL-2.1-or-later
"""Operations that hold programs, and have a list of results. All programs of one operation take its operands as their inputs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from gsched._lazy.programs import Emitter, Program


@dataclass(eq=False)
class Call:
    """A jitted function keeps this, so its identity finds the plan, with no look at the program."""

    program: Program

    def emit(self, emitter: Emitter, args: list[Any]) -> list[Any]:
        values = emitter.run(self.program, args)
        return [emitter.apply("Identity", value) if result < 0 else value for result, value in zip(self.program.results, values)]


@dataclass(frozen=True)
class Loop:
    """The body's results take the place of the first operands for the next round. The test has one result."""

    test: Program
    body: Program
    max_rounds: int

    def emit(self, emitter: Emitter, args: list[Any]) -> list[Any]:
        state = [emitter.add_variable(first_value) for first_value in args[:len(self.body.results)]]
        inputs = [*state, *args[len(state):]]
        more = emitter.add_variable(emitter.run(self.test, inputs)[0])

        with emitter.graph.repeat(self.max_rounds, while_=more):
            # A result that goes straight to its variable saves a copy in each round.
            targets = {result: ~place for place, result in enumerate(self.body.results)}
            values = emitter.run(self.body, inputs, writable=[~place for place in range(len(state))], targets=targets)
            emitter.assign(more, emitter.run(self.test, [*values, *inputs[len(state):]])[0])

            # Any other may be one of the variables, so all are read before the first is written.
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
