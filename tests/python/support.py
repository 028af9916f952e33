"""What the Python tests share."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["GSCHED_BUILD"])
SOURCE = Path(__file__).resolve().parents[2]
EXAMPLES = SOURCE / "data/examples"

SCALE = """#version 450
layout (local_size_x = 64) in;
layout (push_constant) uniform P { float gain; };
layout (binding = 0) buffer X { float x[]; };
layout (binding = 1) buffer Y { float y[]; };
void main () { uint i = gl_GlobalInvocationID.x; if (i < y.length ()) y[i] = gain * x[i]; }
"""

PRELUDE = f"""import gi
gi.require_version("Gsched", "1")
from gi.repository import Gio, GLib, Gsched
context, scale = Gsched.Context.new(), Gsched.Kernel.new_from_glsl("scale", {SCALE!r})
"""


def copy_graph(dtype, shape):
    return {"gsched": 1, "nodes": [{"copy": ["x", "y"]}],
            "tensors": {"x": {"dtype": dtype, "shape": shape, "role": "input"},
                        "y": {"dtype": dtype, "shape": shape, "role": "output"}}}


class FolderCase(unittest.TestCase):
    """Gives each test a folder with an awkward name."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="gsched é ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def python(self, program, **options):
        """Runs a program that starts with Gsched, a context and the kernel `scale`."""
        return self.call(sys.executable, "-c", PRELUDE + program, **options)

    def call(self, *command, status=0, cwd=None, **environment):
        done = subprocess.run([str(word) for word in command], cwd=cwd or self.folder, capture_output=True, text=True,
                              env={**os.environ, **environment}, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertNotIn("CRITICAL", done.stderr)
        return done

    def commit_sources(self):
        """A repository of the working tree, since what is committed may be older."""
        repository = self.folder / "repository"
        shutil.copytree(SOURCE, repository, ignore=shutil.ignore_patterns(".git", ".carry", "build", "build-*", ".*_cache"))
        git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        for words in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=Test"]):
            self.call(*git, *words)
        return repository

    def inspect(self, *words, **options):
        return self.call(BUILD / "tools/gsched-inspect", *words, **options)

    def report(self, *words, **options):
        return json.loads(self.inspect(*words, "--json", **options).stdout)

    def write_json(self, name, content):
        (self.folder / name).write_text(json.dumps(content))
        return name
