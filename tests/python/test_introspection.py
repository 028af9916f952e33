"""The typelib alone, from Python without the override."""

import re
import sys
from pathlib import Path

import gi
import numpy as np
from support import BUILD, SCALE, FolderCase

gi.require_version("Gsched", "1")
from gi.repository import GLib, Gsched  # noqa: E402


def floats(contents):
    return np.frombuffer(contents.get_data(), np.float32)


class Introspection(FolderCase):
    def setUp(self):
        super().setUp()
        self.context = Gsched.Context.new()
        self.graph = Gsched.Graph()
        self.x = self.graph.add_input("x", "f32", ["n"])
        self.y = self.graph.add_output("y", "f32", ["n"])
        self.options = Gsched.PlanOptions()
        data = GLib.Bytes(np.arange(5, dtype=np.float32).tobytes())
        self.options.set_input("x", Gsched.Buffer.new_from_bytes(self.context, "f32", [5], data))

    def test_a_result_arrives_as_a_signal(self):
        kernel = Gsched.Kernel.new_from_glsl("scale", SCALE)
        self.graph.add_kernel(kernel, [self.x, self.y], "scale").set_param("gain", 2.5)
        loop = GLib.MainLoop()
        run = self.context.compile(self.graph, self.options, None).submit()
        run.connect("completed", lambda run: loop.quit())
        loop.run()
        self.assertEqual(run.props.state, Gsched.EventState.SUCCEEDED)
        np.testing.assert_array_equal(floats(run.get_output("y").read(None)), np.arange(5) * 2.5)

    def test_a_callback_gets_its_arguments_mapped(self):
        def negate(args, *rest):
            return args[1].write(0, GLib.Bytes((-floats(args[0].read())).tobytes()))

        self.graph.add_callback([self.x], [self.y], "negate", negate)
        run = self.context.compile(self.graph, self.options, None).submit()
        np.testing.assert_array_equal(floats(run.get_output("y").read(None)), -np.arange(5))

    def test_a_callback_fails_with_a_message(self):
        self.assertFalse(hasattr(Gsched.Context, "from_numpy"))
        self.graph.add_callback([], [self.y], "check", lambda *_: Gsched.fail_callback("No such luck"))
        with self.assertRaisesRegex(GLib.Error, "Node “check”: No such luck"):
            self.context.compile(self.graph, self.options, None).submit().wait(None)

    def test_no_misuse_crashes(self):
        for seed in range(3):
            self.assertGreater(int(self.call(sys.executable, Path(__file__).with_name("misuse.py"), seed).stdout), 1000)

    def test_bad_input_raises(self):
        with self.assertRaisesRegex(GLib.Error, "A tensor is needed"):
            self.graph.add_opaque([None], [], None)
        with self.assertRaisesRegex(GLib.Error, "No node writes it") as caught:
            self.context.compile(self.graph, self.options, None)
        self.assertTrue(caught.exception.matches(Gsched.error_quark(), Gsched.Error.INVALID))

    def test_eager_work_waits_for_a_manual_event(self):
        scheduler, gate, options = Gsched.Scheduler.new(self.context), Gsched.Event.new_manual(self.context), Gsched.WorkOptions()
        launch = Gsched.Launch.new(Gsched.Kernel.new_from_glsl("scale", SCALE))
        launch.set_param("gain", 3)
        x, y = (Gsched.Buffer.new(self.context, "f32", [4]) for _ in range(2))
        scheduler.fill(x, 1.5, None)
        options.set_after([scheduler.import_event(gate)])
        scheduler.launch(launch, [x, y], options)
        ticket = scheduler.download(y, None)
        statistics = scheduler.dup_statistics()
        self.assertGreaterEqual(statistics.get_pending(), 3)
        for spec in statistics.list_properties():
            self.assertEqual(statistics.get_property(spec.name), getattr(statistics, "get_" + spec.name.replace("-", "_"))())
        gate.complete()
        np.testing.assert_array_equal(floats(scheduler.take_bytes(ticket, None)), [4.5] * 4)

    def test_no_pointer_array_is_transferred_whole(self):
        """Ours free their elements, so a binding that also did would free them twice."""
        gir = (BUILD / "introspection/Gsched-1.gir").read_text()
        transfers = re.findall(r'<return-value transfer-ownership="(\w+)"(?:(?!</return-value>).)*"GLib.PtrArray"', gir, re.DOTALL)
        self.assertEqual(set(transfers), {"container"})

    def test_the_devices_are_a_list(self):
        self.assertEqual([device.props.id for device in self.context][:2], ["cpu", "gpu0"])
