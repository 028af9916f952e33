# SPDX-License-Identifier: LGPL-2.1-or-later
"""Builds a graph of the C library from programs."""

from __future__ import annotations

from typing import Any, Collection, Mapping, Sequence

from gsched._lazy.checks import Fault
from gsched._lazy.dtypes import BOOL, NAMES, DType
from gsched._lazy.library import Gsched, Plain
from gsched._lazy.nodes import IDENTITY, Operator, Shape, Update
from gsched._lazy.programs import Program, find_last_reads


class _Values:
    """The tensors of a program's values, by their names in it.

    Most tensors are written once. The others are homes, in which values replace each other. A home has the name of its first value.
    """

    def __init__(self, program: Program, inputs: Sequence[Any], writable: Collection[int]) -> None:
        # An input's name is negative, and so finds it from the end.
        self.tensors: list[Any] = [*[None] * len(program.instructions), *reversed(inputs)]
        self.homes = {name: name for name in writable}  # of the values that have one
        self._last_reads = find_last_reads(program)
        self._needed_until = {name: self._last_reads.get(name, 0) for name in writable}  # the last read of what each home has now

    def can_overwrite(self, name: int, instruction: int) -> bool:
        return name in self.homes and self._last_reads[name] == instruction

    def can_move_in(self, instruction: int, home: int) -> bool:
        """Whether the instruction's value lies elsewhere, and nothing later needs what the home has."""
        return self.homes.get(instruction) != home and self._needed_until[home] <= instruction

    def move_in(self, instruction: int, home: int) -> None:
        """Notes that the instruction's value has been written to that home."""
        self.homes[instruction] = home
        self.tensors[instruction] = self.tensors[home]
        self._needed_until[home] = self._last_reads.get(instruction, instruction)


class Emitter:
    """Operations add themselves to its graph. `pin` is the id of a device that they must all run on."""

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
        values = _Values(program, inputs, writable)
        for index, (op, args) in enumerate(program.instructions):
            n_checks_before = len(self.faults)
            operands = [values.tensors[arg] for arg in args]
            if type(op) is not Update:
                values.tensors[index] = op.emit(self, operands)
            elif values.can_overwrite(args[0], index):
                self.add(op.operator, operands, target=operands[0])
                values.move_in(index, values.homes[args[0]])
            else:
                # An update that had to copy has a tensor of its own, which the next may overwrite.
                values.tensors[index] = op.emit(self, operands)
                values.move_in(index, index)
            if checks is not None:
                checks.append(range(n_checks_before, len(self.faults)))

            if targets is not None and index in targets and values.can_move_in(index, targets[index]):
                self.assign(values.tensors[targets[index]], values.tensors[index])
                values.move_in(index, targets[index])
        return [values.tensors[result] for result in program.results]
