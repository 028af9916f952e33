# SPDX-License-Identifier: LGPL-2.1-or-later
"""A program that is compiled for its inputs' types.

A number is a constant of the plan until a run brings another. The program is then compiled once more, with a parameter in
its place. So a loop soon stops compiling whatever its scalars and indices do, and the others cost nothing.
"""

from __future__ import annotations

from typing import Any, Collection, Sequence

from gsched._lazy.checks import Check
from gsched._lazy.control import inline_calls
from gsched._lazy.library import Gsched, Plain
from gsched._lazy.nodes import Node
from gsched._lazy.programs import Emitter, Program, find_sources


def _add_input(emitter: Emitter, name: str, node: Node, is_varying: bool) -> Any:
    if node.number is None:
        return emitter.add_input(name, node.dtype, node.shape)
    if not is_varying:
        return emitter.add_number(node.number, node.dtype)
    emitter.graph.add_param(name, node.number)
    return emitter.add_expression(name, node.dtype)


class Plan:
    def __init__(self, context: Any, pin: str | None, program: Program, inputs: Sequence[Node],
                 spare: Collection[int], varying: Collection[int]) -> None:
        """The inputs at the indices in `spare` are buffers that it may overwrite, and those in `varying` become parameters."""
        self._buffers = [(index, f"x{index}") for index, node in enumerate(inputs) if node.number is None]
        self._parameters = [(index, f"x{index}") for index in varying]
        self._constants = [(index, node.number) for index, node in enumerate(inputs)
                           if node.number is not None and index not in varying]

        program, emitter = inline_calls(program), Emitter(pin)
        tensors = [_add_input(emitter, f"x{index}", node, index in varying) for index, node in enumerate(inputs)]
        checks: list[range] = []
        self._outputs: list[str | int] = []  # for each result: an output's name, or the index of the input that has become it
        for place, value in enumerate(emitter.run(program, tensors, checks, [~index for index in spare])):
            index_of_input = next((index for index in spare if tensors[index] is value), None)
            self._outputs.append(f"y{place}" if index_of_input is None else index_of_input)
            if index_of_input is None:
                emitter.add_output(f"y{place}", value)
        self._faults = emitter.faults
        self.n_weight_bytes = emitter.n_weight_bytes
        self._sources = find_sources(program, len(inputs), checks)
        self._plan = context.compile(emitter.graph, Gsched.PlanOptions())

    def find_varying(self, inputs: Sequence[Node]) -> set[int] | None:
        """Gives None if the plan serves these inputs, and otherwise the numbers that a new one must take as parameters."""
        changed = {index for index, text in self._constants if inputs[index].number != text}
        return changed.union(index for index, _ in self._parameters) if changed else None

    def submit(self, inputs: Sequence[Node], results: Sequence[Node]) -> tuple[Any, list[Check]]:
        """Makes leaves of the results. Gives the run, and its checks."""
        options = Plain.RunOptions.new()
        for index, name in self._buffers:
            options.bind(name, inputs[index].buffer)
        for index, name in self._parameters:
            Plain.RunOptions.set_param(options, name, inputs[index].number)

        # A run that has overwritten an input cannot be repeated, so its results must be taken even after Ctrl-C. With
        # `run = submit()` the interrupt could come before the assignment. Python handles none within extend().
        runs: list[Any] = []
        try:
            runs.extend(map(Plain.Plan.submit_full, [self._plan], [options], [None]))
            return runs[0], self._take_results(runs[0], inputs, results)
        except BaseException:
            for run in runs:
                self._take_results(run, inputs, results)
            raise

    def _take_results(self, run: Any, inputs: Sequence[Node], results: Sequence[Node]) -> list[Check]:
        checks = [Check(run.get_output(f"check {index}"), fault) for index, fault in enumerate(self._faults)]
        if checks or any([node.checks for node in inputs]):
            self._pass_checks_on([*(node.checks for node in inputs), *((check,) for check in checks)], results)
        for output, node in zip(self._outputs, results):
            if isinstance(output, str):
                node.become_leaf(Plain.Run.get_output(run, output))
            else:
                node.become_leaf(inputs[output].buffer, is_new=False)
        return checks

    def _pass_checks_on(self, by_source: Sequence[Sequence[Check]], results: Sequence[Node]) -> None:
        for node, sources in zip(results, self._sources):
            found = [check for index, checks in enumerate(by_source) if sources >> index & 1 for check in checks]
            node.checks = tuple(dict.fromkeys(check for check in found if not check.is_known_to_hold))
