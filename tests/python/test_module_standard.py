"""The module `gsched` has all that the array API standard's main namespace has, as array-api-strict shows it."""

import inspect

import array_api_strict as strict
import numpy as np
from module_support import ModuleCase

import gsched as gs

NOT_IN_THE_MAIN_NAMESPACE = ("fft", "complex64", "complex128", "__version__")


def list_functions(owner):
    return {name: value for name, value in vars(owner).items() if inspect.isfunction(value)}


class Standard(ModuleCase):
    def setUp(self):
        super().setUp()
        self.enterContext(strict.ArrayAPIStrictFlags(api_version=gs.__array_api_version__))
        self.names = [name for name in strict.__all__ if "strict" not in name.lower() and name not in NOT_IN_THE_MAIN_NAMESPACE]

    def assert_takes_the_same(self, ours, theirs):
        own = inspect.signature(ours).parameters
        places = list(own)
        for place, (name, wanted) in enumerate(inspect.signature(theirs).parameters.items()):
            if wanted.kind == wanted.KEYWORD_ONLY:
                self.assertIn(own[name].kind, (wanted.KEYWORD_ONLY, wanted.POSITIONAL_OR_KEYWORD))
            elif wanted.kind == wanted.POSITIONAL_OR_KEYWORD:
                self.assertEqual(places[place], name)
            else:
                self.assertEqual(own[places[place]].kind == wanted.VAR_POSITIONAL, wanted.kind == wanted.VAR_POSITIONAL)

    def test_each_function_is_there_and_takes_its_arguments(self):
        self.assertGreater(len(self.names), 140)
        for name in self.names:
            with self.subTest(name):
                ours, theirs = getattr(gs, name), getattr(strict, name)
                # The bounds of clip() have NumPy's names in their places, and the standard's as keywords.
                if inspect.isfunction(theirs) and name != "clip":
                    self.assert_takes_the_same(ours, theirs)

    def test_an_array_has_each_attribute(self):
        x = gs.ones((1, 1))
        self.assertEqual([name for name in dir(strict.asarray(0)) if name[0] != "_" and not hasattr(x, name)], [])
        for name in list_functions(type(strict.asarray(0))).keys() - {"__new__", "__buffer__", "__release_buffer__"}:
            self.assertTrue(hasattr(x, name) or not name.endswith("__"), name)
        self.assertIs(x.__array_namespace__(api_version=gs.__array_api_version__), gs)
        self.assertRaises(ValueError, x.__array_namespace__, api_version="2019.01")

    def test_types_are_promoted_and_described_as_the_standard_has_it(self):
        theirs = strict.__array_namespace_info__().dtypes()
        ours = gs.__array_namespace_info__().dtypes()
        self.assertEqual(ours.keys(), theirs.keys() - {"complex64", "complex128"})
        for name, dtype in ours.items():
            for kind in ("bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating", "numeric"):
                self.assertEqual(gs.isdtype(dtype, kind), strict.isdtype(theirs[name], kind))
            for other in ours:
                if strict.can_cast(theirs[name], theirs[other]):
                    self.assertTrue(gs.can_cast(dtype, ours[other]) and gs.result_type(dtype, ours[other]) == other)
        self.assertEqual((gs.finfo(gs.ones(1)).eps, gs.iinfo(gs.int8).min), (2**-23, -128))

    def test_the_arguments_that_numpy_lacks(self):
        values = np.array([[2, 1, 2], [0, 3, 0]], "i2")
        for call in (lambda xp, x: xp.argsort(x, descending=True), lambda xp, x: xp.sort(x, axis=0, descending=True),
                     lambda xp, x: xp.reshape(x, (-1,), copy=True), lambda xp, x: xp.clip(x, max=1),
                     lambda xp, x: xp.astype(x, xp.bool, copy=False), lambda xp, x: xp.expand_dims(x, axis=(0, -1))):
            expected = np.from_dlpack(call(strict, strict.asarray(values)))
            np.testing.assert_array_equal(np.asarray(call(gs, gs.asarray(values))), expected, strict=True)
