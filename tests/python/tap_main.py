"""Runs one module's tests with an empty cache folder, and reports in the protocol that Meson reads."""

import os
import sys
import tempfile
import unittest

from tap import TAPTestRunner

with tempfile.TemporaryDirectory() as cache:
    os.environ["XDG_CACHE_HOME"] = cache
    runner = TAPTestRunner()
    runner.set_stream(True)
    runner.set_format("{method_name}")
    sys.exit(not runner.run(unittest.defaultTestLoader.loadTestsFromName(sys.argv[1])).wasSuccessful())
