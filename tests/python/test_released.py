"""Programs and files of earlier releases keep working, and what is new says since when."""

import json
import re
import shlex
import sys
from xml.etree import ElementTree

import gi
import numpy as np
from support import BUILD, SOURCE, FolderCase

gi.require_version("Gsched", "1")
from gi.repository import Gio, Gsched  # noqa: E402

RELEASED = SOURCE / "tests/released"
FUNCTIONS = {"constructor", "function", "method"}
VERSIONED = FUNCTIONS | {"bitfield", "callback", "class", "constant", "enumeration", "function-macro", "interface", "property",
                         "record", "signal"}


def list_gir(parent=None, prefix=""):
    """Gives the kind, the name as interface.txt has it, and the element of each item whose comment can have a "Since:"."""
    if parent is None:
        parent = ElementTree.parse(BUILD / "introspection/Gsched-1.gir").find("{*}namespace")
    for element in parent:
        kind = element.tag.split("}")[1]
        is_class_struct = any(key.endswith("is-gtype-struct-for") for key in element.attrib)
        if kind in VERSIONED and not is_class_struct:
            yield kind, prefix + element.get("name"), element
            yield from list_gir(element, f"{prefix}{element.get('name')}.")


class Versions(FolderCase):
    def compile(self, program, *defines, status=0):
        """Gives the compiler's messages."""
        (self.folder / "program.c").write_text("#include <gsched.h>\n" + program)
        folders = [SOURCE / "libgsched/api", SOURCE / "libgsched/base", SOURCE / "libgsched/filter", BUILD / "libgsched"]
        gio = shlex.split(self.call("pkg-config", "--cflags", "gio-2.0").stdout)
        return self.call("cc", "-fsyntax-only", "-Wall", "-Wundef", *gio, *(f"-I{folder}" for folder in folders),
                         *(f"-DGSCHED_VERSION_{define}" for define in defines), "program.c", status=status, LC_ALL="C").stderr

    def test_what_is_new_says_since_when(self):
        released = set(re.findall(r"^([\w-]+) ([\w.-]+)", (RELEASED / "interface.txt").read_text(), re.MULTILINE))
        version = f"{Gsched.MAJOR_VERSION}.{Gsched.MINOR_VERSION}"
        unmarked = [f"{kind} {name}" for kind, name, element in list_gir()
                    if (kind, name) not in released and element.get("version") != version]
        self.assertEqual(unmarked, [], f'The comments of these need "Since: {version}"')

    def test_a_program_for_0_1_is_warned_of_each_later_function(self):
        since = {element.get("{http://www.gtk.org/introspection/c/1.0}identifier"): element.get("version")
                 for kind, _, element in list_gir() if kind in FUNCTIONS}
        since["gsched_example"] = "0.2"
        program = f"GSCHED_AVAILABLE_IN_0_2 void gsched_example (void);\nvoid *functions[] = {{ {', '.join(since)} }};\n"

        messages = self.compile(program, "MAX_ALLOWED=GSCHED_VERSION_0_1")
        self.assertEqual(dict(re.findall(r"'(\w+)' is deprecated: Not available before ([\d.]+)", messages)),
                         {name: version for name, version in since.items() if version is not None},
                         'The GSCHED_AVAILABLE_IN macro of a function must agree with its "Since:"')
        self.assertEqual(self.compile(program), "")
        self.assertEqual(self.compile(program, "MIN_REQUIRED=GSCHED_VERSION_0_1"), "")

    def test_versions_that_cannot_be_met_are_refused(self):
        self.assertIn("must be a release from 0.1", self.compile("", "MIN_REQUIRED=GSCHED_VERSION_99_0", status=1))
        self.assertIn("must not be below",
                      self.compile("", "MIN_REQUIRED=GSCHED_VERSION_0_2", "MAX_ALLOWED=GSCHED_VERSION_0_1", status=1))


class Released(FolderCase):
    def test_the_interface_is_the_listed_one(self):
        listed = set((RELEASED / "interface.txt").read_text().splitlines())
        built = set(self.call(sys.executable, SOURCE / "tools/list-interface.py", BUILD).stdout.splitlines())
        self.assertEqual(sorted(listed - built), [], "These were released, and must stay as they are")
        added = set((SOURCE / "tests/unreleased-interface.txt").read_text().splitlines())
        self.assertEqual(sorted(built - listed - added), [], "Add these to tests/unreleased-interface.txt")
        self.assertEqual(sorted(added - built), [], "Take these out of tests/unreleased-interface.txt")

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
