"""The override: keywords, values, callbacks, signals and reprs."""

import gc
import inspect
import re

import gi
import numpy as np
from numpy.testing import assert_array_equal
from support import SCALE, SOURCE, FolderCase

gi.require_version("Gsched", "1")
from gi.repository import Gio, GLib, Gsched  # noqa: E402

AXPY = SCALE.replace("gain * x[i]", "a * x[i] + y[i]").replace("gain", "a")
STORE = """#version 450
layout (constant_id = 0) const uint EXTRA = 0;
layout (push_constant) uniform P { uvec2 pair; uint size; };
layout (binding = 0) buffer Y { uint y[]; };
void main () { y[0] = pair.x; y[1] = pair.y; y[2] = size + EXTRA; }
"""


class Keywords(FolderCase):
    def setUp(self):
        super().setUp()
        self.context, self.graph = Gsched.Context.new(), Gsched.Graph()
        self.scale = Gsched.Kernel.new_from_glsl("scale", SCALE)
        self.x, self.y = self.graph.add_input("x", np.float32, ["n"]), self.graph.add_output("y", "f32", "n")

    def test_the_override_keeps_the_names_of_the_c_arguments(self):
        checked = 0
        for Class in (Gsched.Buffer, Gsched.Context, Gsched.Event, Gsched.Graph, Gsched.Plan, Gsched.Scheduler):
            for method in Class.__info__.get_methods():
                own = vars(Class).get(method.get_name())
                if inspect.isfunction(own):
                    taken = {name for name, parameter in inspect.signature(own).parameters.items()
                             if parameter.kind != parameter.POSITIONAL_ONLY}
                    named = re.findall(r"(\w+):", method.__doc__.split("->")[0])
                    self.assertLessEqual(set(named) - taken, set(), f"{Class.__name__}.{method.get_name()}")
                    checked += len(named)
        self.assertGreater(checked, 50)

    def test_a_graph_runs_with_keywords_and_signals(self):
        data, shown = np.arange(5, dtype=np.float32), []
        self.graph.add_kernel(Gsched.Kernel.new_from_glsl("axpy", AXPY), [self.x, self.y], name="scale", a=2.0)
        plan = self.context.compile(self.graph, n=len(data))
        plan.bind("x", self.context.from_numpy(data))
        run = plan.submit()
        run.connect("completed", shown.append)
        run.connect("progress", lambda run, fraction: shown.append(fraction))
        run.wait()
        self.assertEqual(shown[-2:], [1.0, run])
        assert_array_equal(run.get_output("y").to_numpy(), 2 * data)
        plan.set_param("scale.a", 3.0)
        assert_array_equal(plan.submit().get_output("y"), 3 * data)

    def test_compiling_and_submitting_take_arrays_and_parameters(self):
        self.graph.add_param("boost", np.float16(2))
        self.graph.add_kernel(self.scale, [self.x, self.y], gain="boost * n")
        plan, y = self.context.compile(self.graph, x=[1, 2], boost=3), self.context.zeros(2)
        assert_array_equal(plan.submit().get_output("y"), [6, 12])
        plan.submit({"boost": np.int64(1)}, x=np.array([3.0, 4]), y=y, priority=Gsched.Priority.HIGH)
        assert_array_equal(y, [6, 8])
        self.assertRaisesRegex(TypeError, "takes a Buffer", plan.submit, y=np.zeros(2))
        self.assertRaisesRegex(GLib.Error, "bost", plan.submit, bost=1)
        self.assertRaises(TypeError, self.context.compile, self.graph, n=2.5)

    def test_wide_integers_lists_and_constants_arrive_whole(self):
        graph = Gsched.Graph()
        graph.add_kernel(Gsched.Kernel.new_from_glsl("store", STORE), [graph.add_output("y", np.uint32, 3)], size=np.int8(1),
                         pair=np.array([2**32 - 1, 7]), params={"size": 2**31}, constants={"EXTRA": True})
        assert_array_equal(self.context.compile(graph).submit().get_output("y"), [2**32 - 1, 7, 2**31 + 1])

    def test_a_refused_keyword_adds_nothing(self):
        for keywords, error in (({"gian": 1}, GLib.Error), ({"gain": object()}, TypeError), ({"size": -1}, GLib.Error)):
            self.assertRaises(error, self.graph.add_kernel, self.scale, [self.x, self.y], "scale", **keywords)
        self.assertEqual(self.graph.list_operations(), [])

    def test_a_callback_works_on_views(self):
        def add(args):
            x, offsets, y = args
            y[:] = x.array + offsets

        self.graph.add_callback([self.x, self.graph.add_array("offsets", [10, 20], "f32")], [self.y], add)
        assert_array_equal(self.context.compile(self.graph, x=[1, 2]).submit().get_output("y"), [11, 22])

    def test_an_exception_fails_the_operation_with_its_message(self):
        self.graph.add_callback([], [self.y], "check", lambda args, divisor: 1 / divisor, 0)
        run = self.context.compile(self.graph, x=[1]).submit()
        self.assertRaisesRegex(GLib.Error, "Node “check”: ZeroDivisionError: division by zero .*line", run.wait)
        self.assertRaisesRegex(GLib.Error, "division by zero", run.get_output("y").to_numpy)
        self.assertIn("Run failed: Node “check”", repr(run))

    def test_eager_work_takes_keywords(self):
        scheduler, gate, seen = Gsched.Scheduler.new(self.context), Gsched.Event.new_manual(self.context), []
        x, y = self.context.zeros(2), self.context.zeros(2)
        scheduler.upload([1, 2], x, after=[gate])
        scheduler.launch(self.scale, [x, y], gain=3, device="gpu0")
        scheduler.launch(Gsched.Launch.new(self.scale, size=2, gain=2), [y, x], priority=Gsched.Priority.LOW)
        scheduler.call([x], [], lambda args: seen.extend(args[0][:]))
        self.assertEqual(repr(scheduler), "<Gsched.Scheduler with 5 of 5 operations left>")
        gate.complete()
        scheduler.wait_all()
        self.assertEqual(seen, [6, 12])

    def test_a_cancellable_ends_a_run_and_a_wait(self):
        self.graph.add_copy(self.x, self.y)
        gate, cancellable = Gsched.Event.new_manual(self.context), Gio.Cancellable()
        run = self.context.compile(self.graph, x=[1]).submit(after=[gate], cancellable=cancellable)
        self.assertRaisesRegex(GLib.Error, "in time", run.wait, timeout=0.01)
        cancellable.cancel()
        self.assertRaisesRegex(GLib.Error, "cancelled", run.wait)
        self.assertRaisesRegex(GLib.Error, "cancelled", gate.wait, cancellable)

    def test_collecting_everything_in_mid_run_loses_no_result(self):
        gate, results, loop = Gsched.Event.new_manual(self.context), [], GLib.MainLoop()

        def start():
            run = self.context.compile(self.graph, x=[1, 2]).submit(after=[gate])
            run.connect("completed", lambda _: (results.extend(run.get_output("y").to_numpy()), loop.quit()))

        self.graph.add_kernel(self.scale, [self.x, self.y], gain=2)
        start()
        del self.context, self.graph, self.scale, self.x, self.y
        gc.collect()
        gate.complete()
        loop.run()
        self.assertEqual(results, [2, 4])

    def test_a_program_may_exit_in_mid_run(self):
        for ending, status in (("", 0), ("raise SystemExit(3)", 3), ("1 / 0", 1)):
            self.python(f"""
graph = Gsched.Graph()
x, y = graph.add_input("x", "f32", 1 << 16), graph.add_output("y", "f32", 1 << 16)
for _ in range(200):
    graph.add_kernel(scale, [x, y], gain=2)
graph.add_callback([y], [], print)
plan = context.compile(graph, x=context.zeros(1 << 16))
view = context.zeros(4).map().array
for after in ([], [], [Gsched.Event.new_manual(context)]):
    plan.submit(after=after).connect("completed", print)
{ending}""", status=status)

    def test_tiles_are_asked_for_by_keyword(self):
        self.graph.add_kernel(self.scale, [self.x, self.y], gain=2)
        plan = self.context.compile(self.graph, x=np.arange(40), tiles={"n": 7}, tile_overlap=1, tile_step=2)
        self.assertEqual((plan.get_n_tiles(), plan.get_tile_length_with_overlap("n"), plan.get_shape("y")), (5, 12, [40]))
        assert_array_equal(plan.submit().get_output("y").to_numpy(), 2 * np.arange(40))
        self.assertEqual(self.context.compile(self.graph, n=40, tiles={"n": None}).get_n_tiles(), 1)

    def test_the_settings_of_options_are_properties(self):
        settings = {
            Gsched.PlanOptions: {"effort": Gsched.Effort.MAX, "incremental": True, "incremental_budget": 7, "keep_ir": True,
                                 "machine": self.context.describe_machine(), "precision": Gsched.Precision.HALF,
                                 "tile_overlap": 3, "tile_step": 2},
            Gsched.KernelOptions: {"defines": ["A=1", "B"], "entry_point": "second", "subgroup_size": 8}}
        for Class, values in settings.items():
            made = Class(**values)
            self.assertEqual({name: made.get_property(name) for name in values}, values)

    def test_incremental_runs_are_asked_for_by_keyword(self):
        name = self.graph.add_kernel(self.scale, [self.x, self.y], gain=2).get_name()
        for budget, repeated in ((-1, []), (0, [name])):
            plan = self.context.compile(self.graph, x=np.arange(40), incremental=True, incremental_budget=budget)
            plan.submit().wait()
            run = plan.submit()
            self.assertEqual(run.list_executed(), repeated)
            assert_array_equal(run.get_output("y").to_numpy(), 2 * np.arange(40))

    def test_a_kernel_keeps_its_parameter_called_incremental(self):
        kernel = Gsched.Kernel.new_from_glsl("scale", SCALE.replace("gain", "incremental"))
        self.graph.add_kernel(kernel, [self.x, self.y], incremental=0)
        x = np.float32([1, 2, 3])
        run = self.context.compile(self.graph, x=x, incremental=True).submit(x=x)
        assert_array_equal(run.get_output("y"), x)

    def test_an_array_under_a_wrong_name_is_named(self):
        self.y[...] = self.x
        self.assertRaisesRegex(GLib.Error, "“data” is no input; the graph has x", self.context.compile, self.graph, data=np.ones(2))

    def test_precision_and_effort_are_named(self):
        self.y[...] = self.x + 1
        plan = self.context.compile(self.graph, x=[1, 2], precision="half", effort=Gsched.Effort.DEFAULT)
        assert_array_equal(plan.submit().get_output("y"), [2, 3])
        self.assertRaisesRegex(ValueError, "exact, half", self.context.compile, self.graph, n=1, precision="f16")
        self.assertRaisesRegex(ValueError, "default, max", self.context.compile, self.graph, n=1, effort="most")

    def test_a_launch_takes_a_parameter_whose_name_is_taken(self):
        y = self.context.zeros(3, "u32")
        Gsched.Scheduler.new(self.context).launch(Gsched.Kernel.new_from_glsl("store", STORE), [y], pair=[1, 2], params={"size": 3})
        assert_array_equal(y, [1, 2, 3])

    def test_a_path_stands_for_a_file(self):
        (self.folder / "scale.comp").write_text(SCALE)
        self.context.from_numpy([1, 2], "f32").save_npy(self.folder / "x.npy")
        constant = self.graph.add_constant_from_npy(None, str(self.folder / "x.npy"))
        self.assertEqual((constant.dtype, constant.shape, self.x.shape), ("f32", ("2",), ("n",)))
        self.graph.add_kernel(Gsched.Kernel.new_from_file("scale", self.folder / "scale.comp"), [self.x + constant, self.y], gain=3)
        self.graph.save(self.folder / "graph.json")
        x = Gsched.Buffer.new_from_npy(self.context, self.folder / "x.npy")
        plan = self.context.compile(Gsched.Graph.new_from_file(self.folder / "graph.json"), x=x)
        assert_array_equal(plan.submit().get_output("y"), [6, 12])

    def test_a_filter_takes_arrays(self):
        plain, picture = Gsched.Filter.new(self.context), np.arange(8, dtype="u1").reshape(1, 2, 4)
        plain.set_source(picture)
        assert_array_equal(plain.get_source(), picture)
        assert_array_equal(plain.apply(picture), picture)

    def test_a_property_is_not_silently_hidden_by_an_attribute(self):
        exposure = Gsched.Filter.new_from_file(self.context, SOURCE / "examples/exposure.comp")
        self.assertRaisesRegex(AttributeError, r"set_value\(\)", setattr, exposure.get_parameter("stops"), "value", 1)
        self.assertRaisesRegex(AttributeError, "props.model_bgr|set_model_bgr", setattr, exposure, "model_bgr", True)
        exposure.row = 3
        self.assertEqual((exposure.row, repr(exposure.get_parameter("stops"))), (3, "<Gsched.Parameter stops=0>"))

    def test_reprs_say_what_a_thing_is(self):
        operation = self.graph.add_kernel(self.scale, [self.x, self.y], "louder", gain=1)
        self.assertEqual([repr(item) for item in (self.x, operation, self.scale, self.graph, self.context.zeros((2, 3), int))], [
            "<Gsched.Tensor 'x': input f32[n]>", "<Gsched.Operation 'louder'>", "<Gsched.Kernel scale(x, y, gain=)>",
            "<Gsched.Graph of 2 tensors and 1 operations>", "<Gsched.Buffer i64[2, 3]>"])
        for name in dir(Gsched):
            kind = getattr(Gsched, name)
            if isinstance(kind, type) and kind.__module__ == "gi.overrides.Gsched":
                self.assertIn(name, repr(kind()))
