"""What the tests of the module `gsched` share."""

import os
import unittest
import warnings

import numpy as np

import gsched as gs

# lavapipe takes a tenth of a second for each shader, so the long tables run on it only in part unless this is set.
IS_THOROUGH = "GSCHED_TEST_THOROUGH" in os.environ
HAS_NUMPY_2 = int(np.__version__.partition(".")[0]) >= 2
DEVICES = ("cpu", "gpu0")
DTYPES = [np.dtype(name) for name in "bool i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()]
TOLERANCES = {2: 4e-3, 4: 2e-5, 8: 1e-11}

if not HAS_NUMPY_2:
    np._set_promotion_state("weak")


def assert_same(made, expected, what="", is_exact=False):
    """The same type, shape and values. Floats may differ in their last digits."""
    if isinstance(expected, (tuple, list)):
        assert isinstance(made, (tuple, list)) and len(made) == len(expected), what
        for one, wanted in zip(made, expected):
            assert_same(one, wanted, what, is_exact)
        return
    if type(expected) not in (bool, int):
        assert isinstance(made, gs.Array), f"{what} gives {type(made)}"
    result, expected = np.asarray(made), np.asarray(expected)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape), \
        f"{what} gives {result.dtype}{result.shape} for {expected.dtype}{expected.shape}"
    if result.dtype.kind != "f" or is_exact:
        np.testing.assert_array_equal(result, expected, what)
    else:
        tolerance = TOLERANCES[result.itemsize]
        np.testing.assert_allclose(result, expected, tolerance, tolerance, err_msg=what)


class ModuleCase(unittest.TestCase):
    def setUp(self):
        self.enterContext(np.errstate(all="ignore"))
        self.enterContext(warnings.catch_warnings())
        warnings.filterwarnings("ignore", category=RuntimeWarning)
        warnings.filterwarnings("ignore", category=DeprecationWarning)
        gs.set_default_device("cpu")

    def on_each_device(self):
        for device in DEVICES:
            gs.set_default_device(device)
            yield device

    def count_plans(self):
        """From now on, the list gets an item for each plan that is compiled."""
        compiled, context = [], gs.default_device().context
        compile_plan = context.compile
        context.compile = lambda *args, **keywords: compiled.append(compile_plan(*args, **keywords)) or compiled[-1]
        self.addCleanup(lambda: context.__dict__.pop("compile", None))
        return compiled
