"""Where #include looks: in resources, and in the folders that options and gsched-inspect give."""

import json

import gi
from support import FolderCase

gi.require_version("Gsched", "1")
from gi.repository import Gio, Gsched  # noqa: E402

FILES = {
    "shaders/main.comp": '#version 450\n#include "sub/outer.glsl"\n'
                         'layout (local_size_x = X, local_size_y = Y) in;\nvoid main () {}\n',
    "shaders/sub/outer.glsl": '#include "../x.glsl"\n#include <y.glsl>\n',
    "shaders/x.glsl": "#define X 3\n",
    "lib/y.glsl": "#define Y 5\n",
}


class Includes(FolderCase):
    def setUp(self):
        super().setUp()
        for name, text in FILES.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def test_an_include_in_a_resource_is_relative_to_its_file(self):
        files = "".join(f"<file>{name}</file>" for name in FILES)
        (self.folder / "all.xml").write_text(f'<gresources><gresource prefix="/app">{files}</gresource></gresources>')
        self.call("glib-compile-resources", "all.xml")
        resource = Gio.Resource.load(str(self.folder / "all.gresource"))
        Gio.resources_register(resource)
        self.addCleanup(Gio.resources_unregister, resource)

        options = Gsched.KernelOptions()
        options.add_include_folder(Gio.File.new_for_uri("resource:///app/lib"))
        file = Gio.File.new_for_uri("resource:///app/shaders/main.comp")
        kernel = Gsched.Kernel.new_from_file_with_options("main", file, options, None)
        self.assertEqual([kernel.get_workgroup_size(axis) for axis in range(3)], [3, 5, 1])

    def test_inspect_takes_folders_and_an_entry_point(self):
        self.assertEqual(self.report("kernel", "shaders/main.comp", "-I", "lib", "--entry", "main")["workgroup"], [3, 5, 1])
        self.assertIn("y.glsl", self.inspect("kernel", "shaders/main.comp", status=1).stderr)
        self.assertEqual(self.report("kernel", "shaders/main.comp", "-I", "lib", "--subgroup-size", "32")["subgroup_size"], 32)
        self.assertIn("it has main", self.inspect("kernel", "shaders/main.comp", "-I", "lib", "--entry", "other", status=1).stderr)

    def test_files_from_other_systems_are_included_and_saved(self):
        kernel = {"glsl": "shaders\\main.comp", "include": ["lib"]}
        self.write_json("graph.json", {"gsched": 1, "kernels": {"k": kernel}, "nodes": [{"kernel": "k", "size": [1]}]})
        for encoding, line_end in (("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("latin-1", "\n"), ("utf-8", "\r")):
            for name, text in FILES.items():
                changed = "// Größe\n" + text.replace("/", "\\").replace(" ", "\t")
                (self.folder / name).write_text(changed, encoding, newline=line_end)
            graph = Gsched.Graph.new_from_file(Gio.File.new_for_path(str(self.folder / "graph.json")), None)
            graph.save(Gio.File.new_for_path(str(self.folder / "saved.json")), None)
            saved = Gsched.Kernel.new_from_glsl("k", json.loads((self.folder / "saved.json").read_text())["kernels"]["k"]["source"])
            self.assertEqual([saved.get_workgroup_size(axis) for axis in range(3)], [3, 5, 1])
