# SPDX-License-Identifier: LGPL-2.1-or-later
"""A program that is compiled for its inputs' types.

A number is a constant of the plan until a run brings another. The program is then compiled once more, with a parameter in
its place. So a loop soon stops compiling whatever its scalars and indices do, and the others cost nothing.
"""

from __future__ import annotations

from typing import Any, Collection, Mapping, Sequence

from gsched._lazy.checks import Check
from gsched._lazy.control import inline_calls
from gsched._lazy.emitter import Emitter
from gsched._lazy.library import Gsched, Plain
from gsched._lazy.nodes import Node
from gsched._lazy.programs import Program, find_sources


def _add_input(emitter: Emitter, name: str, node: Node, is_varying: bool) -> Any:
    if node.number is None:
        return emitter.add_input(name, node.dtype, node.shape)
    if not is_varying:
        return emitter.add_number(node.number, node.dtype)
    emitter.graph.add_param(name, node.number)
    return emitter.add_expression(name, node.dtype)


def _add_outputs(emitter: Emitter, values: Sequence[Any], spare: Mapping[int, Any]) -> list[str | int]:
    """Gives for each result an output's name, or the index of the spare input that has become it."""
    outputs: list[str | int] = []
    for place, value in enumerate(values):
        overwritten = [index for index, tensor in spare.items() if tensor is value]
        if overwritten:
            outputs.append(overwritten[0])
        else:
            emitter.add_output(f"y{place}", value)
            outputs.append(f"y{place}")
    return outputs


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
        values = emitter.run(program, tensors, checks, writable=[~index for index in spare])
        self._outputs = _add_outputs(emitter, values, {index: tensors[index] for index in spare})

        self._faults = emitter.faults
        self.n_weight_bytes = emitter.n_weight_bytes
        self._sources = find_sources(program, len(inputs), checks)
        self._plan = context.compile(emitter.graph, Gsched.PlanOptions())

    def serves(self, inputs: Sequence[Node]) -> bool:
        """Whether the inputs have the numbers that are its constants."""
        for index, text in self._constants:
            if inputs[index].number != text:
                return False
        return True

    def find_varying(self, inputs: Sequence[Node]) -> set[int]:
        """The numbers that a plan in its place must take as parameters, to serve these inputs too."""
        changed = {index for index, text in self._constants if inputs[index].number != text}
        return changed.union(index for index, _ in self._parameters)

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
        """Each result gets the open checks of what it depends on. `by_source` is in the order of `find_sources()`'s bits."""
        for node, sources in zip(results, self._sources):
            found = [check for index, checks in enumerate(by_source) if sources >> index & 1 for check in checks]
            node.checks = tuple(dict.fromkeys(check for check in found if not check.is_known_to_hold))
