"""pip installs the module `gsched` from a git URL, and it then works outside the checkout with NumPy 1 and with NumPy 2."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from support import SOURCE, FolderCase

NUMPY_2 = Path(os.environ.get("GSCHED_NUMPY_2", "missing")) / "python/bin/python"


class Install(FolderCase):
    @classmethod
    def setUpClass(cls):
        installer = cls()
        installer.folder = cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        repository = installer.commit_sources()

        # The system's NumPy, PyGObject and meson-python serve, so that nothing is downloaded.
        installer.call(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
        installer.call("venv/bin/python", "-m", "pip", "install", "--no-index", "--no-build-isolation",
                       "--config-settings=setup-args=-Doptimization=0", f"git+file://{repository}")
        shutil.rmtree(repository)
        cls.packages = next(cls.home.glob("venv/lib/*/site-packages"))

    def test_the_example_runs_with_the_library_of_the_wheel(self):
        program = (SOURCE / "examples/python/arrays.py").read_text() + "print(open('/proc/self/maps').read())"
        printed = self.call(self.home / "venv/bin/python", "-c", program).stdout
        self.assertTrue(printed.startswith("3.14\n"))
        self.assertIn(str(self.packages / "gsched/_native/libgsched-1.so.0"), printed)

    def test_the_wheel_has_every_file_of_the_module(self):
        sources = SOURCE / "bindings/python"
        files = [path.relative_to(sources) for pattern in ("*.py", "py.typed") for path in sources.rglob(pattern)]
        self.assertEqual([path for path in files if not (self.packages / path).exists()], [])

    def test_the_module_passes_its_tests_with_numpy_2(self):
        if not NUMPY_2.exists():
            self.skipTest("GSCHED_NUMPY_2 does not name a folder from tests/fetch-numpy-2, which needs micromamba")
        shutil.copytree(Path(__file__).parent, self.folder, dirs_exist_ok=True)
        areas = [f"test_module_{name}" for name in ("standard", "functions", "exchange", "programs")]
        self.call(NUMPY_2, "-m", "unittest", *areas, PYTHONPATH=str(self.packages))
