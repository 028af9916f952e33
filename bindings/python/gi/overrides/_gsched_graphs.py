# SPDX-License-Identifier: LGPL-2.1-or-later
"""Graphs, with their kernels, tensors and operations."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator, Mapping as Dict, Sequence

from gi.module import get_introspection_module
from gi.overrides._gsched_arguments import Arguments, configure, flatten, needs_names, sampler as _sampler
from gi.overrides._gsched_callbacks import guard, link, sharing
from gi.overrides._gsched_common import override, pack, taking_value
from gi.overrides._gsched_formulas import Formula, operand
from gi.overrides._gsched_values import (Dimension, File, Shape, as_file, attribute_texts, describe, dtype as _dtype, expressions,
                                         value as _value)
from gi.overrides._gsched_waits import interruptibly
from gi.repository import Gio

if TYPE_CHECKING:
    from gi.overrides._gsched_plans import PlanOptions
    from gi.repository import Gsched
    from numpy.typing import ArrayLike, DTypeLike
else:
    Gsched = get_introspection_module("Gsched")


@override
class KernelOptions(Gsched.KernelOptions):
    def add_include_folder(self, folder: File) -> None:
        super().add_include_folder(as_file(folder))


@override
class Kernel(Gsched.Kernel):
    @staticmethod
    def new_from_file(name: str, file: File, defines: Sequence[str] | None = None,
                      cancellable: Gio.Cancellable | None = None) -> Kernel:
        return Gsched.Kernel.new_from_file(name, as_file(file), defines, cancellable)

    @staticmethod
    def new_from_file_with_options(name: str, file: File, options: KernelOptions | None = None,
                                   cancellable: Gio.Cancellable | None = None) -> Kernel:
        return Gsched.Kernel.new_from_file_with_options(name, as_file(file), options, cancellable)

    @staticmethod
    def new_from_glsl_full(name: str, source: str, defines: Sequence[str] | None = None, folder: File | None = None) -> Kernel:
        return Gsched.Kernel.new_from_glsl_full(name, source, defines, as_file(folder))

    def __repr__(self) -> str:
        args = [self.get_arg_name(index) for index in range(self.get_n_args())]
        return f"<Gsched.Kernel {self.get_name()}({', '.join(args + [name + '=' for name in self.list_params()])})>"


@override
class Tensor(Gsched.Tensor, Formula):
    # A GObject has comparisons of its own, which would come first.
    __lt__, __le__, __gt__, __ge__ = Formula.__lt__, Formula.__le__, Formula.__gt__, Formula.__ge__
    __eq__, __ne__, __hash__ = Formula.__eq__, Formula.__ne__, Gsched.Tensor.__hash__

    def __repr__(self) -> str:
        return f"<Gsched.Tensor {self.get_name()!r}: {self.get_role().value_nick} {describe(self.dtype, self.shape)}>"

    @property
    def dtype(self) -> str:
        return self.get_dtype()

    @property
    def shape(self) -> tuple[str, ...]:
        """The lengths are expressions, such as "n" or "3"."""
        return tuple(self.dup_shape())


@override
class Operation(Gsched.Operation):
    set_constant = taking_value(Gsched.Operation.set_constant)

    def __repr__(self) -> str:
        return f"<Gsched.Operation {self.get_name()!r}>"

    def set_param(self, name: str, value: Any) -> bool:
        return super().set_param(name, value if isinstance(value, Gsched.Tensor) else _value(value))

    def set_sampler(self, name: str, sampler: Gsched.Sampler | Dict[str, Any] | None) -> bool:
        return super().set_sampler(name, _sampler(sampler))

    def set_size(self, size: Shape) -> bool:
        return super().set_size(expressions(size))


@override
class Graph(Gsched.Graph):
    add_param = taking_value(Gsched.Graph.add_param)
    _last_if: Operation | None = None  # which an else_() would belong to

    @staticmethod
    def new_from_file(file: File, cancellable: Gio.Cancellable | None = None) -> Graph:
        return Gsched.Graph.new_from_file(as_file(file), cancellable)

    @staticmethod
    def new_from_json(json: str, folder: File | None = None) -> Graph:
        return Gsched.Graph.new_from_json(json, as_file(folder))

    @staticmethod
    def new_from_onnx(file: File, options: PlanOptions | None = None, cancellable: Gio.Cancellable | None = None) -> Graph:
        return interruptibly(lambda own: Gsched.Graph.new_from_onnx(as_file(file), options, own), cancellable)

    def save(self, file: File, cancellable: Gio.Cancellable | None = None) -> bool:
        return super().save(as_file(file), cancellable)

    def save_compiled(self, file: File, cancellable: Gio.Cancellable | None = None) -> bool:
        return super().save_compiled(as_file(file), cancellable)

    def __repr__(self) -> str:
        return f"<Gsched.Graph of {len(self.list_tensors())} tensors and {len(self.list_operations())} operations>"

    def add_input(self, name: str, dtype: DTypeLike, shape: Shape) -> Tensor:
        return super().add_input(name, _dtype(dtype), expressions(shape))

    def add_output(self, name: str, dtype: DTypeLike, shape: Shape) -> Tensor:
        return super().add_output(name, _dtype(dtype), expressions(shape))

    def add_temporary(self, name: str | None, dtype: DTypeLike, shape: Shape) -> Tensor:
        return super().add_temporary(name, _dtype(dtype), expressions(shape))

    def add_view(self, name: str | None, base: Tensor, offset: Dimension | None, shape: Shape) -> Tensor:
        return super().add_view(name, base, expressions([offset or 0])[0], expressions(shape))

    def add_array(self, name: str | None, data: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
        """Adds a constant with a copy of the data."""
        contents, dtype_name, shape = pack(data, dtype)
        return self.add_constant(name, dtype_name, shape, contents)

    def add_constant_from_npy(self, name: str | None, file: File, dtype: DTypeLike | None = None,
                              cancellable: Gio.Cancellable | None = None) -> Tensor:
        return super().add_constant_from_npy(name, as_file(file), None if dtype is None else _dtype(dtype), cancellable)

    def add_kernel(self, kernel: Kernel, args: Arguments, name: str | None = None, *, size: Shape = None,
                   constants: Dict[str, Any] | None = None, device: str | None = None, after: Iterable[Operation] = (),
                   params: Dict[str, Any] | None = None, samplers: Dict[str, Any] | None = None,
                   size_from: Tensor | None = None, **more_params: Any) -> Operation:
        """Other keywords are the kernel's parameters. One whose name is taken here goes in `params`."""
        if needs_names(args):
            named = flatten(args, kernel.get_n_args())
            operation = self.add_kernel_named(kernel, list(named), list(named.values()), name)
        else:
            operation = super().add_kernel(kernel, args, name)
        try:
            if size is not None:
                operation.set_size(size)
            for earlier in after:
                operation.add_after(earlier)
            operation.set_device(device)
            configure(operation, kernel, constants, samplers, size_from, {**(params or {}), **more_params})
        except BaseException:
            self.retract(operation)
            raise
        return operation

    def add_operator(self, op: str, args: Sequence[Any] = (), attributes: Sequence[str] | None = None,
                     results: Sequence[str] | None = None, name: str | None = None, **more_attributes: Any) -> Operation:
        """Other keywords are attributes. Data that is no tensor gets the type of the first argument that is one."""
        dtype = next((arg.get_dtype() for arg in args if isinstance(arg, Gsched.Tensor)), "f32")
        slots, tensors = dict(enumerate(Gsched.describe_operator(op)[1])), []
        with contextlib.ExitStack() as undo:
            for place, arg in enumerate(args):
                slot = slots.get(place, "")
                if slot.startswith("#") and arg is not None and not isinstance(arg, Gsched.Tensor):
                    more_attributes[slot[1:]], arg = arg, None
                tensors.append(operand(self, arg, "i64" if slot == "indices" else dtype, undo))
            texts = [*(attributes or ()), *attribute_texts(more_attributes)]
            operation = super().add_operator(op, tensors, texts, results, name)
            undo.pop_all()
        return operation

    def apply(self, op: str, args: Sequence[Any] = (), attributes: Sequence[str] | None = None, **keywords: Any) -> Any:
        """Gives the result, or a tuple if there are several."""
        results = self.add_operator(op, args, attributes, **keywords).list_results()
        return results[0] if len(results) == 1 else tuple(results)

    def add_copy(self, source: Tensor, target: Tensor, name: str | None = None) -> Operation:
        return super().add_copy(source, target, name)

    def add_rectangle_copy(self, source: Tensor, source_origin: Shape, target: Tensor, target_origin: Shape = None,
                           size: Shape = None, name: str | None = None) -> Operation:
        return super().add_rectangle_copy(source, expressions(source_origin), target, expressions(target_origin),
                                          expressions(size), name)

    def add_fill(self, target: Tensor, value: Any, name: str | None = None) -> Operation:
        return super().add_fill(target, _value(value), name)

    def add_callback(self, reads: Sequence[Tensor], writes: Sequence[Tensor], name: Any = None,
                     func: Callable[..., Any] | None = None, *user_data: Any) -> Operation:
        """The name may be left out. `func` gets the list of mappings, and fails by raising or by returning False."""
        if callable(name) and func is None:
            name, func = None, name
        return super().add_callback(reads, writes, name, link(self, guard(func, user_data)))

    def add_graph(self, name: str | None, part: Graph, ports: Sequence[str] | None, tensors: Sequence[Tensor] | None) -> bool:
        with sharing(part) as share_with:
            super().add_graph(name, part, ports, tensors)
            share_with(self)
        return True

    def begin_repeat(self, count: Dimension | None, flag: Tensor | None = None, index: Tensor | None = None,
                     name: str | None = None) -> Operation:
        return super().begin_repeat("" if count is None else expressions([count])[0], flag, index, name)

    def begin_if(self, flag: Tensor, name: str | None = None) -> Operation:
        return super().begin_if(flag, name)

    @contextlib.contextmanager
    def _ending_with(self, end: Callable[[], bool]) -> Iterator[None]:
        """Ends the block that has just begun, or removes it if there is an exception."""
        self._last_if = None
        try:
            yield
            end()
        except BaseException:
            self._last_if = None
            self.retract_block()
            raise

    @contextlib.contextmanager
    def repeat(self, count: Dimension, *, while_: Tensor | None = None, index: Tensor | None = None,
               name: str | None = None) -> Iterator[Operation]:
        """What `with` adds runs `count` times, or until `while_` is zero before a round. `index` gets each round's number."""
        loop = self.begin_repeat(count, while_, index, name)
        with self._ending_with(self.end_repeat):
            yield loop

    @contextlib.contextmanager
    def if_(self, flag: Tensor, *, name: str | None = None) -> Iterator[Operation]:
        """What `with` adds runs unless the flag is zero when its turn comes."""
        condition = self.begin_if(flag, name)
        with self._ending_with(self.end_if):
            yield condition
        self._last_if = condition

    @contextlib.contextmanager
    def else_(self) -> Iterator[None]:
        """The other branch of the `if_` that has just ended."""
        condition = self._last_if
        if condition is None:
            raise RuntimeError("An “else” must directly follow its if_()")
        self.resume_if(condition)
        try:
            with self._ending_with(self.end_if):
                yield
        finally:
            self._last_if = condition
