# SPDX-License-Identifier: LGPL-2.1-or-later
"""A program is what some nodes compute, without their data. Equal work gives an equal program, which finds its plan."""

from __future__ import annotations

import operator
from typing import Any, Collection, Iterable, Mapping, NamedTuple, Sequence

from gsched._lazy.checks import Fault
from gsched._lazy.dtypes import BOOL, NAMES, DType
from gsched._lazy.library import Gsched, Plain
from gsched._lazy.nodes import IDENTITY, Node, Operation, Operator, Shape, Update

by_serial = operator.attrgetter("serial")

# An operation, and the names of its operands.
Instruction = tuple[Operation, tuple[int, ...]]


class Program(NamedTuple):
    """A value is named by the index of its instruction, or by the complement (~) of the index of an input."""

    instructions: tuple[Instruction, ...]
    results: tuple[int, ...]


def find_pending(results: Iterable[Node], first_serial: int = 0) -> dict[Node, int]:
    """The operations that the results need, from that serial on, with the uses of each among them."""
    uses = {node: 0 for node in results if node.op is not None and node.serial >= first_serial}
    stack = list(uses)
    while stack:
        for arg in stack.pop().args:
            if arg in uses:
                uses[arg] += 1
            elif arg.op is not None and arg.serial >= first_serial:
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
    """For each result, as bits: the inputs that it depends on, and above them the checks. Those are given by instruction."""
    sources = {~index: 1 << index for index in range(n_inputs)}
    for index, (_, args) in enumerate(program.instructions):
        sources[index] = sum(1 << n_inputs + check for check in checks[index])
        for arg in args:
            sources[index] |= sources[arg]
    return [sources[result] for result in program.results]


class Emitter:
    """Builds a graph of programs."""

    def __init__(self, pin: str | None = None, has_checks: bool = True) -> None:
        self.graph = Gsched.Graph.new()
        self.pin = pin
        self.has_checks = has_checks
        self.n_weight_bytes = 0  # of the models that it has added
        self.faults: list[Fault] = []  # of the checks so far. The output "check N" is true if that one has failed
        self.flags: list[Any] = []  # those outputs
        self.expressions: dict[str, str] = {}  # of the tensors that are numbers, by name

    def add(self, op: Operator, args: Sequence[Any], target: Any = None) -> list[Any]:
        results = None if target is None else [target.get_name()]
        operation = Plain.Graph.add_operator(self.graph, op.name, args, op.attributes, results, None)
        return self.place(operation).list_results()

    def apply(self, name: str, *args: Any, **attributes: Any) -> Any:
        return self.add(Operator(name, tuple(f"{key}={value}" for key, value in attributes.items())), args)[0]

    def place(self, operation: Any) -> Any:
        if self.pin is not None:
            operation.set_device(self.pin)
        return operation

    def assign(self, target: Any, source: Any) -> None:
        self.add(IDENTITY, [source], target)

    def add_variable(self, first_value: Any) -> Any:
        """A tensor that may be written again."""
        variable = self.graph.add_temporary(None, first_value.get_dtype(), first_value.dup_shape())
        self.assign(variable, first_value)
        return variable

    def add_input(self, name: str, dtype: DType, shape: Shape) -> Any:
        return self.graph.add_input(name, NAMES[dtype], shape)

    def add_output(self, name: str, value: Any) -> None:
        self.assign(self.graph.add_output(name, value.get_dtype(), value.dup_shape()), value)

    def add_number(self, text: str, dtype: DType) -> Any:
        tensor = self.apply("Constant", value=text, dtype=NAMES[dtype])
        self.expressions[tensor.get_name()] = text
        return tensor

    def add_expression(self, text: str, dtype: DType) -> Any:
        """A number that follows the graph's parameters from run to run."""
        tensor = self.graph.add_temporary(None, NAMES[dtype], [])
        self.place(self.graph.add_fill(tensor, text))
        self.expressions[tensor.get_name()] = text
        return tensor

    def add_check(self, has_failed: Any, fault: Fault) -> None:
        """In a loop, a check has failed if it has in any round."""
        if not self.has_checks:
            return
        flag = self.graph.add_output(f"check {len(self.faults)}", NAMES[BOOL], [])
        flag.start_as_zeros()
        self.assign(flag, self.apply("Or", flag, has_failed))
        self.faults.append(fault)
        self.flags.append(flag)

    def run(self, program: Program, inputs: Sequence[Any], checks: list[range] | None = None, writable: Collection[int] = (),
            targets: Mapping[int, int] | None = None) -> list[Any]:
        """Gives the tensors of the results. `checks` gets those that each instruction has added.

        It may overwrite the inputs named in `writable`. `targets` names one of those for some instructions, whose value goes
        straight there if nothing needs what is there now.
        """
        # An input's name is negative, and so finds it from the end.
        values = [*[None] * len(program.instructions), *reversed(inputs)]
        last_reads = find_last_reads(program)

        # Values that replace each other in one tensor have a home, which is the name of the first. Only those may be overwritten.
        homes = {name: name for name in writable}
        needed_until = {name: last_reads.get(name, 0) for name in writable}  # the last read of what each home has now

        for index, (op, args) in enumerate(program.instructions):
            n_before, operands = len(self.faults), [values[arg] for arg in args]
            if type(op) is Update and args[0] in homes and last_reads[args[0]] == index:
                values[index] = self.add(op.operator, operands, target=operands[0])[0]
                homes[index] = homes[args[0]]
            else:
                values[index] = op.emit(self, operands)
            # An update that had to copy has a tensor of its own, which the next may overwrite.
            if type(op) is Update:
                homes.setdefault(index, index)
            if checks is not None:
                checks.append(range(n_before, len(self.faults)))

            target = (targets or {}).get(index)
            if target is not None and target != homes.get(index) and needed_until[target] <= index:
                self.assign(values[target], values[index])
                homes[index] = target
            if index in homes:
                values[index] = values[homes[index]]
                needed_until[homes[index]] = last_reads.get(index, index)
        return [values[result] for result in program.results]
