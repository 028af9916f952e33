"""The manual's samples run and print what their comments say, and what it links to or names exists."""

import re
import shlex
import sys
import unittest

import numpy as np
from PIL import Image
from support import BUILD, SOURCE, FolderCase

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
COMMAND = re.compile(r"^(?:(\w+)=(\S+) )?(gsched-inspect|gst-launch-1.0) (.*)", re.MULTILINE)
PLUGINS = {"GST_PLUGIN_PATH": str(BUILD / "bindings/gstreamer")}

# The README leaves out the imports of its second sample.
GTK_IMPORTS = """import gi
gi.require_versions({"Gdk": "4.0", "Gsched": "1", "GschedGtk": "1"})
from gi.repository import Gdk, Gsched, GschedGtk
"""


def list_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def list_anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in re.findall(r"^#+ (.*)", prose, re.MULTILINE)]


class Samples(FolderCase):
    """Each runs in a stand-in for the top of the source tree, which also has the reader's photo and model."""

    def setUp(self):
        super().setUp()
        for name in ("data", "examples"):
            (self.folder / name).symlink_to(SOURCE / name)
        photo = Image.fromarray(np.random.default_rng(1).integers(256, size=(24, 32, 3), dtype=np.uint8))
        photo.save(self.folder / "photo.jpg")
        photo.save(self.folder / "photo.png")

    def save_model(self):
        try:
            import onnx
            import onnx.parser
        except ImportError:
            self.skipTest("Python has no onnx")
        onnx.save(onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
            means (float[1, 3, 224, 224] x) => (float[1, 3, 1, 1] y) { y = GlobalAveragePool (x) }"""), self.folder / "model.onnx")

    def need(self, *built):
        if not all(list(BUILD.glob(pattern)) for pattern in built):
            self.skipTest(f"The build lacks one of {built}")

    def run_page(self, name, prelude=""):
        """Saves each block that follows a file's name and a colon. Then runs the Python as one program, and the commands."""
        text = (SOURCE / name).read_text()
        for file, content in re.findall(r"`([\w.]+)`:\n\n```(?:glsl|json)\n(.*?)```", text, re.DOTALL):
            (self.folder / file).write_text(content)

        program = "\n".join(list_blocks(text, "python"))
        commands = COMMAND.findall("".join(list_blocks(text, "sh")))
        self.assertTrue(program or commands)

        printed = self.call(sys.executable, "-c", prelude + program, **PLUGINS).stdout
        self.assertEqual(printed.splitlines(), re.findall(r"^print\(.*  # (.*)", program, re.MULTILINE), name)
        for variable, value, tool, words in commands:
            if tool == "gsched-inspect":
                self.inspect(*shlex.split(words), **({variable: value} if variable else {}))
            else:
                words = words.replace("videotestsrc", "videotestsrc num-buffers=2").replace("autovideosink", "fakesink")
                self.assertNotIn("WARNING", self.call(tool, *shlex.split(words), **PLUGINS).stderr)

    def test_the_readme(self):
        self.need("bindings/gtk/*.typelib", "bindings/gstreamer/*.so")
        self.save_model()
        self.run_page("README.md", GTK_IMPORTS)

    def test_models(self):
        self.save_model()
        self.run_page("docs/models.md")

    def test_gstreamer(self):
        self.need("bindings/gstreamer/*.so")
        self.run_page("docs/gstreamer.md")

    def test_the_pages_that_need_only_the_library(self):
        for name in ("concepts", "control-flow", "debugging", "files", "filters", "images", "incremental", "inspect", "kernels",
                     "operators", "planner", "scheduler", "tiles"):
            self.run_page(f"docs/{name}.md")


class References(unittest.TestCase):
    def test_each_link_leads_to_a_file_and_a_heading(self):
        broken = []
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", page.read_text())):
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in list_anchors(target)):
                    broken.append(f"{page.name}: {path}#{anchor}")
        self.assertEqual(broken, [])

    def test_the_readme_lists_each_page(self):
        self.assertEqual([page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()], [])

    def test_each_file_that_the_architecture_names_exists(self):
        folders = ("libgsched", "bindings", "tests", "tools", "po")
        paths = ["/" + str(path.relative_to(SOURCE)) for folder in folders for path in (SOURCE / folder).rglob("*")]
        paths += [path.replace("/gsched-", "/") for path in paths]
        named = re.findall(r"`([a-z_][a-z0-9_/-]*\.(?:c|h|py|js|txt|glsl|comp))`", (SOURCE / "docs/architecture.md").read_text())
        self.assertTrue(named)
        self.assertEqual([name for name in named if not any(path.endswith("/" + name) for path in paths)], [])

    def test_each_c_function_is_declared(self):
        headers = "".join(path.read_text() for folder in ("libgsched", "bindings") for path in (SOURCE / folder).rglob("*.h"))
        named = {name for page in PAGES for name in re.findall(r"\b(gsched_[a-z_]+) ?\(", page.read_text())}
        self.assertEqual(named - set(re.findall(r"\w+", headers)), set())
