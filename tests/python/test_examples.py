"""The examples run, and the manual quotes them as they are."""

import importlib.util
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
from PIL import Image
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

    def test_a_loop_of_operators_finds_roots_in_javascript(self):
        self.assertEqual(self.call("gjs", "-m", EXAMPLES / "gjs/roots.js").stdout, "2.000 3.000 10.000\n")

    def test_a_filter_brightens_a_picture_s_file(self):
        source, target = self.folder / "grey.png", self.folder / "bright.png"
        Image.new("L", (3, 2), 100).save(source)
        self.call(sys.executable, "python/filter.py", source, target, cwd=EXAMPLES)
        np.testing.assert_allclose(Image.open(target), np.full((2, 3, 4), [137, 137, 137, 255]), atol=1)

    def test_dask_computes_with_our_arrays_in_two_processes(self):
        expected = np.mean(np.sin(np.arange(400_000) / 100) ** 2)
        self.assertEqual(self.call(sys.executable, EXAMPLES / "python/cluster.py").stdout, f"gsched {expected:.5f}\n")

    def test_dask_s_products_and_searches_take_our_arrays(self):
        program = ("import dask.array as da, gsched as gs; x = (da.arange(6, chunks=2) - 2).reshape(3, 2).map_blocks(gs.asarray);"
                   "print(x.dot(x.T).sum().compute(), abs(x).argmin().compute())")
        self.assertEqual(self.call(sys.executable, "-c", program).stdout, "9 2\n")

    def test_the_manual_s_python_runs_from_top_to_bottom(self):
        shutil.copy(EXAMPLES / "scale.comp", self.folder)
        for name in ("arrays.md", "python.md"):
            page = (SOURCE / "docs" / name).read_text()
            snippets = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
            printed = self.call(sys.executable, "-c", "\n".join(snippets)).stdout.splitlines()
            self.assertEqual(printed, re.findall(r"^print\(.*# (.*)$", page, re.MULTILINE))

    def test_the_pages_quote_the_examples(self):
        programs = [re.sub(r"\s+", " ", path.read_text()) for path in EXAMPLES.rglob("*.*") if path.suffix != ".pyc"]
        for page in ("docs/tutorial.md", "docs/javascript.md", "docs/vala.md", "docs/interop.md"):
            snippets = re.findall(r"```(?:c|python|js|vala|glsl)\n(.*?)```", (SOURCE / page).read_text(), re.DOTALL)
            self.assertTrue(snippets)
            for snippet in snippets:
                self.assertTrue(any(re.sub(r"\s+", " ", snippet).strip() in program for program in programs), snippet)

    def test_the_solver_stops_on_its_residual_or_at_its_bound(self):
        example = load("solver")
        plan = example.Gsched.Context.new().compile(example.build_graph(), n=17)
        for settings in ({"tolerance": 1e-2}, {"tolerance": 1e-2, "most_rounds": 5}):
            run = plan.submit(start=example.hot_plate(17), **settings)
            expected, residual, rounds = example.hot_plate(17), np.inf, 0
            while residual > settings["tolerance"] and rounds < settings.get("most_rounds", np.inf):
                for _ in range(2):
                    before = expected.copy()
                    expected[1:-1, 1:-1] = (before[:-2, 1:-1] + before[2:, 1:-1] + before[1:-1, :-2] + before[1:-1, 2:]) / 4
                residual, rounds = np.abs(expected - before).max(), rounds + 1
            self.assertEqual(run.get_output("last_round").to_numpy() + 1, rounds)
            np.testing.assert_allclose(run.get_output("plate"), expected, atol=1e-3)
            np.testing.assert_allclose(run.get_output("residual"), residual, atol=2e-5)
        self.assertIn("the centre is at 25.0 degrees", self.call(sys.executable, EXAMPLES / "python/solver.py", "--size=9").stdout)

    def test_ctrl_c_ends_the_solver(self):
        with subprocess.Popen([sys.executable, EXAMPLES / "python/solver.py", "--tolerance=-1"], stdout=subprocess.PIPE,
                              text=True) as process:
            self.assertEqual(process.stdout.readline(), "Solving\n")
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.stdout.read(), "Interrupted\n")
        self.assertEqual(process.returncode, 130)

    def test_only_the_numbers_that_pass_the_sieve_are_divided(self):
        left = [number for number in range(2, 10000) if all(number % factor for factor in range(2, min(number, 16)))]
        self.assertEqual(self.call(sys.executable, EXAMPLES / "python/primes.py", "10000").stdout,
                         f"{len(left)} numbers below 10000 pass the sieve, and 1229 are prime\n")
