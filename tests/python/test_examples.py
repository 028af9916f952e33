"""The examples run, and the manual quotes them as they are."""

import importlib.util
import re
import signal
import subprocess
import sys

import numpy as np
from support import BUILD, SOURCE, FolderCase

EXAMPLES = SOURCE / "examples"


def load(name):
    spec = importlib.util.spec_from_file_location(name, EXAMPLES / "python" / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Examples(FolderCase):
    def test_the_first_program_runs_in_each_language(self):
        for command in ([BUILD / "examples/scale"], [sys.executable, "python/scale.py"], ["gjs", "-m", "gjs/scale.js"],
                        [BUILD / "examples/scale-vala"]):
            self.assertEqual(self.call(*command, cwd=EXAMPLES).stdout, "10\n", command)

    def test_the_readme_and_the_tutorial_quote_the_examples(self):
        programs = [re.sub(r"\s+", " ", path.read_text()) for path in EXAMPLES.rglob("*.*") if path.suffix != ".pyc"]
        for page in ("README.md", "docs/tutorial.md", "docs/interop.md"):
            snippets = re.findall(r"```(?:c|python|js|vala|glsl)\n(.*?)```", (SOURCE / page).read_text(), re.DOTALL)
            self.assertTrue(snippets)
            for snippet in snippets:
                self.assertTrue(any(re.sub(r"\s+", " ", snippet).strip() in program for program in programs), snippet)

    def test_the_solver_stops_on_its_residual_and_survives_a_cancel(self):
        example = load("solver")
        from gi.repository import Gio, GLib, Gsched

        expected, cancellable = example.hot_plate(17), Gio.Cancellable()
        solver = example.Solver(Gsched.Context.new(), expected)
        solver.advance()
        submit = solver.plan.submit
        solver.plan.submit = lambda **values: [submit(**values), cancellable.cancel()][0]
        self.assertRaisesRegex(GLib.Error, "cancelled", solver.solve, -1, cancellable)
        solver.plan.submit = submit
        solver.solve(1e-3)

        for _ in range(solver.sweeps):
            before = expected.copy()
            expected[1:-1, 1:-1] = (before[:-2, 1:-1] + before[2:, 1:-1] + before[1:-1, :-2] + before[1:-1, 2:]) / 4
        np.testing.assert_allclose(solver.current, expected, atol=1e-3)
        self.assertAlmostEqual(solver.residual, np.abs(expected - before).max(), delta=2e-5)
        self.assertAlmostEqual(expected[8, 8], 25, delta=0.1)

    def test_the_solver_reports_after_ctrl_c(self):
        with subprocess.Popen([sys.executable, EXAMPLES / "python/solver.py", "--tolerance=-1"], stdout=subprocess.PIPE,
                              text=True) as process:
            self.assertEqual(process.stdout.readline(), "Solving\n")
            process.send_signal(signal.SIGINT)
            self.assertRegex(process.stdout.read(), "Interrupted\nAfter .* the centre is at")
        self.assertEqual(process.returncode, 0)

    def test_the_video_filter_inverts_every_frame_in_order(self):
        frames = np.random.default_rng(1).integers(0, 256, (10, 24, 32, 4), np.uint8)
        frames.tofile(self.folder / "in.raw")
        self.call(sys.executable, EXAMPLES / "python/video_filter.py", "--sink", "filesink location=out.raw",
                  "--source", "filesrc location=in.raw ! rawvideoparse format=rgba width=32 height=24")
        frames[..., :3] ^= 255
        np.testing.assert_array_equal(np.fromfile(self.folder / "out.raw", np.uint8), frames.ravel())
