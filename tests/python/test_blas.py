"""Products on the CPU are exact with each library that gsched may find, while all workers call it at once."""

import os
import sysconfig
from pathlib import Path

import numpy as np
from support import FolderCase

LIBRARIES = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")


class Libraries(FolderCase):
    def check(self, libraries, **environment):
        """Each soname stands for that file, or with None for one that cannot be loaded."""
        for name, path in libraries.items():
            if path is None:
                (self.folder / name).write_text("no library" * 100)
            elif path.exists():
                (self.folder / name).symlink_to(path)
            else:
                self.skipTest(f"{path} is not installed")

        rng = np.random.default_rng(1)
        inputs = {"a": rng.integers(-9, 9, (20000, 16, 9)), "b": rng.integers(-9, 9, (20000, 9, 16))}
        tensors = {"y": {"dtype": "f32", "shape": [20000, 16, 16], "role": "output"}}
        for name, array in inputs.items():
            np.save(self.folder / f"{name}.npy", array.astype(np.float32))
            tensors[name] = {"dtype": "f32", "shape": array.shape, "role": "input"}
        nodes = [{"op": "MatMul", "args": ["a", "b"], "results": ["y"]}]
        self.inspect("run", self.write_json("graph.json", {"gsched": 1, "tensors": tensors, "nodes": nodes}),
                     "--device", "cpu", "-i", "a=a.npy", "-i", "b=b.npy", "-o", "y=y.npy", **environment,
                     LD_LIBRARY_PATH=f"{self.folder}:{os.environ.get('LD_LIBRARY_PATH', '')}")
        np.testing.assert_array_equal(np.load(self.folder / "y.npy"), inputs["a"] @ inputs["b"])

    def test_blis(self):
        self.check({"libblis.so.4": LIBRARIES / "libblis.so.4"})

    def test_blis_in_a_program_that_has_another_blas(self):
        other = LIBRARIES / "openblas-serial/libopenblas.so.0"
        self.check({"libblis.so.4": LIBRARIES / "libblis.so.4", other.name: other}, LD_PRELOAD=str(other))

    def test_openblas_without_threads(self):
        self.check({"libblis.so.4": None, "libopenblas.so.0": LIBRARIES / "openblas-serial/libopenblas.so.0"})

    def test_the_default_openblas(self):
        self.check({"libblis.so.4": None, "libopenblas.so.0": LIBRARIES / "libopenblas.so.0"})

    def test_no_library(self):
        self.check({"libblis.so.4": None, "libopenblas.so.0": None})
