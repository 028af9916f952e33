"""What the library exports, and that it works outside the checkout."""

import functools
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from support import BUILD, EXAMPLES, SOURCE, FolderCase, copy_graph

OPTIONAL = re.findall(r"option\('(\w+)', type: 'feature'", (SOURCE / "meson_options.txt").read_text())
# These builds only show that nothing is missing. The flag also reaches the CPU's loops, which are otherwise always optimised.
QUICK = ["--buildtype=plain", "-Dc_args=-O0", "-Db_pch=true"]


class Packaging(FolderCase):
    def test_the_library_exports_its_headers_and_nothing_else(self):
        headers = [path for path in (SOURCE / "libgsched").rglob("*.h") if "GSCHED_INSIDE" in path.read_text()]
        text = "".join(path.read_text() for path in [*headers, BUILD / "libgsched/gsched-enum-types.h"])
        symbols = self.call("nm", "-D", "--defined-only", "--format=just-symbols", BUILD / "libgsched/libgsched-1.so")
        self.assertEqual(set(symbols.stdout.split()), set(re.findall(r"\b(gsched_\w+) \(", text)))

    def install_from_tarball(self, prefix):
        self.call("meson", "setup", "dist", self.commit_sources())
        self.call("meson", "dist", "-C", "dist", "--no-tests", "--formats=gztar")
        self.call("tar", "-xf", next(self.folder.glob("dist/meson-dist/*.tar.gz")))
        unpacked = next(self.folder.glob("gsched-*"))
        self.call("meson", "setup", "build", unpacked, f"--prefix={prefix}", "--libdir=lib", "-Dtests=false", "-Dphoto=disabled",
                  *QUICK)
        self.call("meson", "install", "-C", "build")
        shutil.copytree(unpacked / "examples", self.folder / "examples")
        for name in ("build", "dist", "repository", unpacked):
            shutil.rmtree(self.folder / name)

    def test_every_language_works_from_an_installed_tarball(self):
        # pkg-config garbles accents in a path.
        prefix, examples = Path(self.enterContext(tempfile.TemporaryDirectory())), self.folder / "examples"
        self.install_from_tarball(prefix)
        installed = {
            "cwd": examples,
            "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"),
            "LD_LIBRARY_PATH": str(prefix / "lib"),
            "GI_TYPELIB_PATH": str(prefix / "lib/girepository-1.0"),
            "XDG_DATA_DIRS": f"{prefix}/share:/usr/share",
            "PYTHONPATH": str(next(prefix.rglob("gi/overrides")).parents[1]),
        }
        flags = self.call("pkg-config", "--cflags", "--libs", "gsched-1", **installed).stdout
        self.call("cc", "-Wall", "-Werror", "c/scale.c", "-o", "from-c", *shlex.split(flags), **installed)
        self.call("valac", "--pkg", "gsched-gtk-1", "vala/slider.vala", "-o", "slider", **installed)
        self.call("valac", "--pkg", "gsched-1", "vala/scale.vala", "-o", "from-vala", **installed)
        for command in (["./from-c"], ["./from-vala"], [sys.executable, "python/scale.py"], ["gjs", "-m", "gjs/scale.js"]):
            self.assertEqual(self.call(*command, **installed).stdout, "10\n", command)

        self.assertEqual(self.call(sys.executable, "python/arrays.py", **installed).stdout, "3.14\n")
        pipeline = "videotestsrc num-buffers=1 ! video/x-raw,format=RGBA,width=8,height=2 ! gschedfilter ! filesink location=frame"
        self.call("gst-launch-1.0", *pipeline.split(), GST_PLUGIN_PATH=str(prefix / "lib/gstreamer-1.0"), **installed)
        self.assertEqual((examples / "frame").stat().st_size, 64)
        self.call(prefix / "bin/gsched-inspect", "run", prefix / "share/gsched-1/examples/picture/picture.json",
                  "--dim", "w=8", "--dim", "h=8", "-o", "picture=picture.png", **installed)
        self.assertEqual((examples / "picture.png").read_bytes()[1:4], b"PNG")
        self.assertTrue((prefix / "share/doc/gsched-1/class.Context.html").exists())

    def check_without_glsl(self, app):
        # Meson puts this build's library on the path, which would go before the app's own.
        run_app = functools.partial(self.call, app, LD_LIBRARY_PATH="")
        picture = np.random.default_rng(1).integers(0, 256, (20, 30, 4), np.uint8)
        np.save(self.folder / "in.npy", picture)
        self.inspect("run", EXAMPLES / "glow/glow.json", "-i", "photo=in.npy", "-o", "result=expected.npy")
        run_app("resource:///org/example/App/glow.json", "in.npy", "out.npy")
        np.testing.assert_array_equal(np.load(self.folder / "out.npy"), np.load(self.folder / "expected.npy"))
        self.assertIn("no GLSL compiler", run_app(EXAMPLES / "glow/glow.json", "in.npy", "out.npy", status=1).stderr)

        graph = {**copy_graph("u8", ["h", "w", 4]), "nodes": [{"op": "BitwiseNot", "args": ["x"], "results": ["y"]}]}
        run_app(self.write_json("not.json", graph), "in.npy", "out.npy")
        np.testing.assert_array_equal(np.load(self.folder / "out.npy"), ~picture)
        graph["nodes"][0]["device"] = "gpu"
        self.assertIn("only on the CPU", run_app(self.write_json("not.json", graph), "in.npy", "out.npy", status=1).stderr)

    def test_a_subproject_with_every_feature_off_works(self):
        (self.folder / "app/subprojects").mkdir(parents=True)
        (self.folder / "app/subprojects/gsched.wrap").write_text(
            f"[wrap-git]\nurl = file://{self.commit_sources()}\nrevision = main\n[provide]\ndependency_names = gsched-1\n")
        lines = re.search(r"```meson\n(.*?)```", (SOURCE / "docs/shipping.md").read_text(), re.DOTALL)[1]
        (self.folder / "app/meson.build").write_text("project('app', 'c')\n" + lines)
        shutil.copy(SOURCE / "tests/filter-file.c", self.folder / "app/app.c")
        shutil.copytree(EXAMPLES / "glow", self.folder / "app/glow")
        self.call("meson", "setup", "build", "app", *QUICK, "--force-fallback-for=gsched", "-Dgsched:tests=false",
                  "-Dgsched:glsl=false", *(f"-Dgsched:{option}=disabled" for option in OPTIONAL),
                  PATH=f"{BUILD / 'tools'}:{os.environ['PATH']}")
        self.call("ninja", "-C", "build")
        self.check_without_glsl(self.folder / "build/app")
        self.assertFalse([name for _, _, names in os.walk(self.folder / "build") for name in names if name.endswith(".typelib")])
