"""Files as people save them, and the locales that they work in, change no result."""

import codecs
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from support import SCALE, SOURCE, FolderCase, copy_graph

ORIENTATION = 0x112

# Reads and writes every kind of text that holds numbers, and prints it.
IN_THE_LOCALE = """
import json, locale, sys
locale.setlocale(locale.LC_ALL, "")
print(locale.localeconv()["decimal_point"], file=sys.stderr)
graph = Gsched.Graph.new_from_file(Gio.File.new_for_path("graph.json"), None)
graph.save(Gio.File.new_for_path("saved.json"), None)
options = Gsched.PlanOptions()
options.set_input("x", Gsched.Buffer.new_from_floats(context, [1, -2]))
profiled = Gsched.RunOptions()
profiled.set_profiled(True)
run = context.compile(graph, options, None).submit_full(profiled, None)
run.wait(None)
json.loads(run.to_trace())
json.loads(context.describe_machine().to_json())
options.set_machine(Gsched.Machine.new_from_file(Gio.File.new_for_path(sys.argv[1]), None))
plan = context.compile(graph, options, None)
print(run.get_output("y").read_floats(None), open("saved.json").read(), {**json.loads(plan.to_json()), "plan_us": 0}, plan.to_dot())
"""


class UserFiles(FolderCase):
    def setUp(self):
        super().setUp()
        self.pixels = np.random.default_rng(1).integers(0, 256, (5, 7, 3), np.uint8)

    def read_image(self, name):
        self.inspect("run", self.write_json("graph.json", copy_graph("u8", ["h", "w", 4])), "-i", f"x={name}", "-o", "y=y.npy")
        return np.load(self.folder / "y.npy").astype(int)

    def test_grey_palette_and_transparent_images_become_four_channels(self):
        for mode in ("1", "L", "LA", "P", "RGB", "RGBA"):
            image = Image.fromarray(self.pixels).convert(mode)
            if "A" in mode:
                image.putalpha(99)
            image.save(self.folder / "été 1.PNG")
            np.testing.assert_array_equal(self.read_image("été 1.PNG"), image.convert("RGBA"), mode)

    def test_sixteen_bits_become_eight(self):
        grey = self.pixels[..., 0]
        Image.fromarray(grey.astype(np.uint16) * 257).save(self.folder / "deep.png")
        np.testing.assert_array_equal(self.read_image("deep.png"), Image.fromarray(grey).convert("RGBA"))

    def test_a_photo_is_turned_upright(self):
        exif = Image.Exif()
        for orientation in range(1, 9):
            exif[ORIENTATION] = orientation
            Image.fromarray(self.pixels).save(self.folder / "photo.jpg", exif=exif, subsampling=0)
            upright = ImageOps.exif_transpose(Image.open(self.folder / "photo.jpg")).convert("RGBA")
            np.testing.assert_allclose(self.read_image("photo.jpg"), upright, atol=2)

    def write_scaling(self, encode=str.encode):
        graph = {"gsched": 1, "params": {"gain": 1.5}, "kernels": {"scale": {"glsl": "échelle 1.comp"}},
                 "tensors": {"x": {"dtype": "f32", "shape": [2], "role": "input"}, "t": {"dtype": "f32", "shape": [2]},
                             "y": {"dtype": "f32", "shape": [2], "role": "output"}},
                 "nodes": [{"kernel": "scale", "args": ["x", "t"], "params": {"gain": "gain * 2.5"}, "cost_us": 7.5},
                           {"op": "LeakyRelu", "args": ["t"], "results": ["y"], "attributes": {"alpha": 0.25}, "device": "gpu"}]}
        (self.folder / "graph.json").write_bytes(encode(json.dumps(graph, ensure_ascii=False, indent="\t")))
        (self.folder / "échelle 1.comp").write_bytes(encode(SCALE))

    def test_marks_and_line_ends_of_other_systems_are_read(self):
        np.save(self.folder / "x.npy", np.float32([1, -2]))
        for encode in (lambda text: codecs.BOM_UTF8 + text.encode(), lambda text: text.replace("\n", "\r\n").encode(),
                       lambda text: text.encode("utf-16"), lambda text: text.rstrip().encode()):
            self.write_scaling(encode)
            self.python("F = Gio.File.new_for_path\nGsched.Graph.new_from_file(F('graph.json'), None).save(F('saved.json'), None)")
            for name in ("graph.json", "saved.json"):
                self.inspect("run", name, "-i", "x=x.npy", "-o", "y=y.npy")
                self.assertEqual(np.load(self.folder / "y.npy").tolist(), [3.75, -1.875])

    def test_the_order_of_keys_changes_nothing(self):
        graph = {"gsched": 1, "params": {"c": 2, "b": {"default": "c + 1", "max": 9}, "a": "10 * b + c", "d": 4},
                 "tensors": {"y": {"dtype": "i32", "shape": [1], "role": "output"}, "v": {"view": "y", "shape": [1]}},
                 "nodes": [{"fill": "v", "value": "a + 100 * d"}]}
        for sort_keys in (False, True):
            (self.folder / "graph.json").write_text(json.dumps(graph, sort_keys=sort_keys))
            self.inspect("run", "graph.json", "--set", "c=3", "-o", "y=y.npy")
            self.assertEqual(np.load(self.folder / "y.npy").tolist(), [443])
        graph["params"]["c"] = "a"
        self.assertIn("“a” is neither", self.inspect("plan", self.write_json("graph.json", graph), status=1).stderr)

    def test_an_npz_archive_is_named_as_such(self):
        np.savez(self.folder / "x.npz", x=np.float32([1, -2]))
        self.write_scaling()
        self.assertIn("a zip archive, as .npz is", self.inspect("run", "graph.json", "-i", "x=x.npz", status=1).stderr)

    def test_a_decimal_comma_changes_nothing(self):
        if not Path("/usr/share/i18n/locales/de_DE").exists():
            self.skipTest("The sources of the locales are not installed")
        self.call("localedef", "-i", "de_DE", "-f", "UTF-8", self.folder / "de_DE.UTF-8")
        self.write_scaling()
        program = IN_THE_LOCALE.replace("sys.argv[1]", repr(str(SOURCE / "tests/released/machine-1.json")))
        comma = self.python(program, LC_ALL="de_DE.UTF-8", LOCPATH=str(self.folder))
        point = self.python(program, LC_ALL="C.UTF-8")
        self.assertEqual((comma.stderr, point.stderr), (",\n", ".\n"))
        self.assertTrue(comma.stdout.startswith("[3.75, -1.875]"), comma.stdout)
        self.assertEqual(comma.stdout, point.stdout)
