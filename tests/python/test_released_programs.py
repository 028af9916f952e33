"""The examples of each release are built with that release's headers and vapi, and run on today's library.

The method check_NAME tests each program of that name, in any language and from any release.
"""

import os
import re
import shlex
import sys

import numpy as np
import onnx
from onnx_support import make_model, node
from PIL import Image
from released_support import RELEASES, list_pinned
from support import BUILD, SOURCE
from test_photo import COLOURS, PICTURE, WindowCase


def list_programs(examples):
    return sorted([examples / "photo", *(path for name in ("c", "gjs", "python", "vala") for path in examples.glob(f"{name}/*.*"))])


def name_check(program):
    return "check_" + program.stem.replace("-", "_")


class Programs(WindowCase):
    def compile(self, release, sources, packages):
        """No path leads to today's headers."""
        flags = shlex.split(self.call("pkg-config", "--cflags", "--libs", "gio-2.0", *packages).stdout)
        self.call("cc", "-w", "-Werror=implicit-function-declaration", f"-I{release}/include", '-DGETTEXT_PACKAGE="gsched"',
                  '-DLOCALE_DIR="/"', *sources, "-o", "program", f"-L{BUILD}/libgsched", f"-L{BUILD}/bindings/gtk", "-lgsched-1",
                  "-lgsched-gtk-1", "-lm", *flags)
        return self.folder / "program"

    def compile_vala(self, release, sources, resources=None):
        text = "".join(source.read_text() for source in sources)
        packages = [package for prefix, package in (("Gtk.", "gtk4"), ("Adw.", "libadwaita-1")) if prefix in text]
        ours = [vapi.stem for vapi in release.glob("vapi/*.vapi") if packages or "gtk" not in vapi.stem]
        folders = [f"--gresourcesdir={sources[0].parent}", f"--gresources={resources}"] if resources else []
        self.call("valac", "--ccode", "--directory=.", f"--basedir={sources[0].parent}", f"--vapidir={release}/vapi", *folders,
                  *(f"--pkg={package}" for package in ours + packages), *sources)
        if resources:
            self.call("glib-compile-resources", "--generate-source", "--target=resources.c", f"--sourcedir={resources.parent}",
                      f"--sourcedir={release}/data/examples", resources)
        return self.compile(release, self.folder.glob("*.c"), packages)

    def prepare(self, release, path):
        """Gives the command that runs a program."""
        if path.is_dir():
            return [self.compile_vala(release, sorted(path.glob("*.vala")), next(path.glob("*.gresource.xml"), None))]
        if path.suffix == ".vala":
            return [self.compile_vala(release, [path])]
        if path.suffix == ".c":
            return [self.compile(release, [path], [])]
        return [sys.executable, path] if path.suffix == ".py" else ["gjs", "-m", path]

    def check_scale(self, command, release):
        self.assertEqual(self.call(*command, cwd=release / "examples").stdout, "10\n")

    def check_share_frame(self, command, release):
        printed = self.call(SOURCE / "tests/guest/boot", "env", f"LD_LIBRARY_PATH={os.environ['LD_LIBRARY_PATH']}", *command)
        if printed.stdout.startswith("1..0 # SKIP"):
            self.skipTest(printed.stdout.partition("SKIP")[2].strip())
        self.assertEqual(printed.stdout.split(), ["2046"])

    def check_solver(self, command, release):
        self.assertIn("the centre is at 25.0 degrees", self.call(*command, "--size=9").stdout)

    def check_primes(self, command, release):
        self.assertIn("1229 are prime", self.call(*command, "10000").stdout)

    def check_cluster(self, command, release):
        self.assertEqual(self.call(*command).stdout, f"gsched {np.mean(np.sin(np.arange(400_000) / 100) ** 2):.5f}\n")

    def check_arrays(self, command, release):
        self.assertEqual(self.call(*command).stdout, "3.14\n")

    def check_roots(self, command, release):
        self.assertEqual(self.call(*command).stdout, "2.000 3.000 10.000\n")

    def check_filter(self, command, release):
        self.call(*command, self.folder / "picture.png", self.folder / "result.png", cwd=release / "examples")
        np.testing.assert_allclose(np.asarray(Image.open(self.folder / "result.png"))[..., :3], PICTURE * 2 ** (1 / 2.2), atol=1)

    def check_export(self, command, release):
        self.call(*command, "picture.png", "result.png", release / "examples/exposure.comp", "stops=2.2")
        np.testing.assert_allclose(np.asarray(Image.open(self.folder / "result.png"))[..., :3], 2 * PICTURE, atol=1)

    def check_fade(self, command, release):
        """The first of the test picture's bars is white."""
        self.call(*command, f'filesink location="{self.folder}/frames"', cwd=release / "examples",
                  GST_PLUGIN_PATH=f"{BUILD}/bindings/gstreamer", GST_REGISTRY=f"{BUILD}/tests/python/gstreamer-registry")
        corners = np.fromfile(self.folder / "frames", np.uint8).reshape(60, -1)[:, 0]
        np.testing.assert_allclose(corners, 255 * 2 ** (np.interp(range(60), [0, 30], [-8, 0]) / 2.2), atol=1)

    def check_upscale(self, command, release):
        """The model repeats each pixel twice along each axis."""
        nodes = [node("Concat", "x,x,x,x", "a", axis=1), node("DepthToSpace", "a", "y", blocksize=2)]
        onnx.save(make_model(nodes, {"x": ["n", 3, "h", "w"]}), self.folder / "model.onnx")
        picture = np.random.default_rng(1).integers(0, 256, (30, 45, 3), np.uint8)
        Image.fromarray(picture).save(self.folder / "in.png")
        self.call(*command, "model.onnx", "in.png", "out.png", "--tile=36")
        np.testing.assert_array_equal(Image.open(self.folder / "out.png"), picture.repeat(2, 0).repeat(2, 1))

    def check_video_filter(self, command, release):
        frames = np.random.default_rng(1).integers(0, 256, (10, 24, 32, 4), np.uint8)
        frames.tofile(self.folder / "in.raw")
        self.call(*command, "--source", "filesrc location=in.raw ! rawvideoparse format=rgba width=32 height=24",
                  "--sink", "filesink location=out.raw")
        np.testing.assert_array_equal(np.fromfile(self.folder / "out.raw", np.uint8), (frames ^ [255, 255, 255, 0]).ravel())

    def check_slider(self, command, release):
        places = [[(200, 100), (440, 100)], [(200, 340), (440, 340)]]
        (self.folder / "exposure.comp").write_bytes((release / "examples/exposure.comp").read_bytes())
        self.start(*command, "picture.png")
        self.see(COLOURS, places)
        self.focus("Exposure")
        self.xdotool("key", "Home")
        self.see(COLOURS * 2 ** (-3 / 2.2), places)

    def check_photo(self, command, release):
        """Its filter leaves flat, dark colours as they are."""
        (self.folder / "data").symlink_to(release / "data")
        self.environment.update(XDG_DATA_HOME=str(self.folder / "home"), XDG_DATA_DIRS="/usr/share")
        self.start(*command, "picture.png")
        self.see(COLOURS)

    def test_each_of_today_s_examples_will_have_a_check(self):
        self.assertEqual([path for path in list_programs(SOURCE / "examples") if not hasattr(self, name_check(path))], [])

    def test_the_programs_that_call_each_form_of_an_override(self):
        for path in list_pinned("program.*"):
            self.call(*self.prepare(None, path))


def add_test(release, program):
    def test(self):
        getattr(self, name_check(program))(self.prepare(release, program), release)

    setattr(Programs, re.sub(r"\W", "_", f"test_{release.name}_{program.name}"), test)


for release in RELEASES:
    for program in list_programs(release / "examples"):
        add_test(release, program)
