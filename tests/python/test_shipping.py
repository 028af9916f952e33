"""Packed graphs, and translated messages."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
from support import BUILD, EXAMPLES, SCALE, SOURCE, FolderCase

FROM_A_RESOURCE = """
Gio.Resource.load("packed.gresource")._register()
graph = Gsched.Graph.new_from_file(Gio.File.new_for_uri("resource:///org/example/a & b.json"), None)
plan = context.compile(graph, None, None)
run = plan.submit()
print(run.get_output("z").read_floats(None), graph.get_param_info("gain").label)
"""

CATALOGUE = r"""
msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\n"

#, c-format
msgid "%s is above its maximum, %s"
msgstr "Höchstens %2$s, nicht %1$s"

#, c-format
msgid "Node “%s”: "
msgstr "Knoten „%s“: "

#, c-format
msgid "A size cannot be %<PRId64>"
msgstr "%<PRId64> ist keine Größe"
"""

FAILING = """
import json, locale
locale.setlocale(locale.LC_ALL, "")
locale.bindtextdomain("gsched", "catalogues")

def load(**graph):
    Gsched.Graph.new_from_json(json.dumps({"gsched": 1, **graph}), None)

for call in (lambda: load(params={"p": {"default": 5, "max": 4}}),
             lambda: load(tensors={"x": {"dtype": "f32", "shape": [2]}}, nodes=[{"name": "n", "op": "Add", "args": ["x"]}]),
             lambda: Gsched.bytes_allocate(-3)):
    try:
        call()
    except GLib.Error as error:
        print(error.message)
"""


class Packing(FolderCase):
    def test_a_packed_graph_runs_from_a_resource_without_its_sources(self):
        sources = self.folder / "sources"
        sources.mkdir()
        (sources / "factor.glsl").write_text("#define TWICE (2 * FACTOR)\n")
        shader = SCALE.replace("450\n", '450\n#include "factor.glsl"\n').replace("= gain", "= TWICE * gain")
        (sources / "scale.comp").write_text(shader)
        np.save(sources / "x.npy", np.float32([1, 2]))
        kernel = {"glsl": "scale.comp", "defines": {"FACTOR": "5"}}
        graph = self.write_json("sources/a & b.json", {
            "gsched": 1, "params": {"gain": {"default": 3.0, "label": "Gain"}}, "kernels": {"one": kernel, "same": kernel},
            "tensors": {"x": {"role": "constant", "file": "x.npy"}, "y": {"dtype": "f32", "shape": [2]},
                        "z": {"dtype": "f32", "shape": [2], "role": "output"}},
            "nodes": [{"kernel": "one", "args": ["x", "y"], "params": {"gain": "gain"}},
                      {"kernel": "same", "args": ["y", "z"], "params": {"gain": 1}}]})
        self.inspect("pack", graph, "--prefix", "/org/example", "-o", "packed.xml")
        self.call("glib-compile-resources", "--target", "packed.gresource", "packed.xml")

        kernels = json.loads((self.folder / "packed.files/a & b.json").read_text())["kernels"]
        self.assertEqual([list(kernel) for kernel in kernels.values()], [["spirv"], ["spirv"]])
        shutil.rmtree(sources)
        shutil.rmtree(self.folder / "packed.files")
        self.assertEqual(self.python(FROM_A_RESOURCE).stdout, "[300.0, 600.0] Gain\n")

    def test_what_cannot_be_packed_leaves_no_list(self):
        shutil.copytree(EXAMPLES / "glow", self.folder / "glow.files")
        graph = "glow.files/glow.json"
        self.assertIn("--output", self.inspect("pack", graph, status=2).stderr)
        self.assertIn(".xml", self.inspect("pack", graph, "-o", graph, status=2).stderr)
        self.assertIn("--prefix", self.inspect("pack", graph, "-o", "a.xml", "--prefix", "org", status=2).stderr)
        self.assertIn("take the place", self.inspect("pack", graph, "-o", "glow.xml", status=2).stderr)
        (self.folder / "glow.files/blur.comp").write_text("#version 450\nvoid main () { mistake; }\n")
        self.assertIn("blur.comp:2", self.inspect("pack", graph, "-o", "a.xml", status=1).stderr)
        self.assertEqual(list(self.folder.glob("*.xml")), [])


class Translations(FolderCase):
    def setUp(self):
        super().setUp()
        if not shutil.which("xgettext"):
            self.skipTest("gettext is not installed")

    def test_messages_follow_the_locale(self):
        if not Path("/usr/lib/locale/C.utf8").exists():
            self.skipTest("There is no locale to take another language's place")
        (self.folder / "de_DE.UTF-8").symlink_to("/usr/lib/locale/C.utf8")
        (self.folder / "catalogues/de/LC_MESSAGES").mkdir(parents=True)
        (self.folder / "de.po").write_text(CATALOGUE)
        self.call("msgfmt", "--check-format", "de.po", "-o", "catalogues/de/LC_MESSAGES/gsched.mo")

        value, node, size = self.python(FAILING, LC_ALL="de_DE.UTF-8", LANGUAGE="", LOCPATH=str(self.folder)).stdout.splitlines()
        self.assertEqual(value, "The default of parameter “p”: Höchstens 4, nicht 5")
        self.assertEqual(node.count("Knoten „n“: "), 1, node)
        self.assertEqual(size, "-3 ist keine Größe")
        self.assertIn("5 is above its maximum, 4", self.python(FAILING, LC_ALL="C.UTF-8", LANGUAGE="").stdout)

    def test_the_template_gets_every_message_whole(self):
        # The build's own command, on a tree in which POTFILES lists all of the library and the element.
        for name in ("bindings", "libgsched"):
            (self.folder / name).symlink_to(SOURCE / name)
        (self.folder / "po").mkdir()
        files = [*SOURCE.glob("libgsched/**/*.[ch]"), *SOURCE.glob("bindings/**/*.[ch]")]
        (self.folder / "po/POTFILES").write_text("".join(f"{path.relative_to(SOURCE)}\n" for path in files))
        command = shlex.split(self.call("ninja", "-C", BUILD, "-t", "commands", "gsched-pot").stdout.splitlines()[-1])
        self.call(*(f"--source-root={self.folder}" if word.startswith("--source-root=") else word for word in command))
        template = self.call("msgcat", "--no-wrap", "po/gsched.pot").stdout

        self.assertIn('msgid "A size cannot be %<PRId64>"', template)
        self.assertEqual(re.findall(r'(?m)^msgid ".*%"$', template), [], "A message needs PRIu64, not G_GUINT64_FORMAT")
        listed = (SOURCE / "po/POTFILES").read_text().split()
        with_messages = re.findall(r"(?:bindings|libgsched)/[\w/-]+\.[ch]", template)
        self.assertEqual(set(with_messages) - set(listed), set(), "Add these to po/POTFILES")
        self.assertEqual([name for name in listed if not (SOURCE / name).exists()], [])
