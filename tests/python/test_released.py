"""Programs and files of earlier releases keep working."""

import json
import sys

import gi
import numpy as np
from support import BUILD, SOURCE, FolderCase

gi.require_version("Gsched", "1")
from gi.repository import Gio, Gsched  # noqa: E402

RELEASED = SOURCE / "tests/released"


class Released(FolderCase):
    def test_the_interface_is_the_listed_one(self):
        listed = set((RELEASED / "interface.txt").read_text().splitlines())
        built = set(self.call(sys.executable, SOURCE / "tools/list-interface.py", BUILD).stdout.splitlines())
        self.assertEqual(sorted(listed - built), [], "These were released, and must stay as they are")
        self.assertEqual(sorted(built - listed), [], "Add these to tests/released/interface.txt")

    def test_properties_keep_their_defaults(self):
        context = Gsched.Context.new()
        self.assertEqual(context.get_properties("low-power", "memory-limit", "n-workers"), (False, 2**53 - 1, 0))
        scheduler = Gsched.Scheduler.new(context)
        self.assertEqual((scheduler.get_blocks(), scheduler.props.max_pending), (True, 4096))

    def test_each_object_tells_its_context(self):
        context, graph = Gsched.Context.new(), Gsched.Graph.new()
        graph.add_fill(graph.add_output("y", "f32", ["4"]), 1, None)
        plan = context.compile(graph, None, None)
        for part in (plan, plan.submit(), Gsched.Buffer.new(context, "f32", [4]), Gsched.Scheduler.new(context)):
            self.assertIs(part.get_context(), context)
            self.assertIs(part.props.context, context)

    def test_a_graph_of_version_1_gives_its_result(self):
        x, w = np.arange(12, dtype=np.float32).reshape(4, 3), np.arange(6).reshape(2, 3)
        np.save(self.folder / "x.npy", x)
        self.inspect("run", RELEASED / "graph-1.json", "-i", "x=x.npy", "-o", "y=y.npy")
        expected = [*(0.25 * (0.5 * (1 - 2.5 * x)) @ w.T), *np.zeros((4, 2)), [7, 7]]
        np.testing.assert_array_equal(np.load(self.folder / "y.npy"), expected)

    def test_a_graph_of_version_1_loses_no_hint(self):
        graph = Gsched.Graph.new_from_file(Gio.File.new_for_path(str(RELEASED / "graph-1.json")), None)
        graph.save(Gio.File.new_for_path(str(self.folder / "again.json")), None)
        nodes = {node["name"]: node for node in json.loads((self.folder / "again.json").read_text())["nodes"]}
        self.assertEqual((nodes["négation"]["device"], nodes["half"]["cost_us"], nodes["end"]["after"]), ("gpu", 12.5, ["half"]))

    def test_a_machine_of_version_1_is_read_whole(self):
        text = (RELEASED / "machine-1.json").read_text()
        self.assertEqual(json.loads(Gsched.Machine.new_from_json(text).to_json()), json.loads(text))
