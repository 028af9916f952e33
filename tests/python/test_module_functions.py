"""Each function of the module `gsched` gives what NumPy's gives, and refuses what that refuses."""

import inspect
import itertools
import math
from pathlib import Path

import numpy as np
from module_support import DTYPES, HAS_NUMPY_2, IS_THOROUGH, ModuleCase, assert_same

import gsched as gs

RNG = np.random.default_rng(7)
GIVEN = {
    "m": RNG.normal(size=(5, 7)).astype("f4"),
    "w": RNG.normal(size=(7, 3)).astype("f4"),
    "t": RNG.normal(size=(2, 3, 4)).astype("f4"),
    "v": RNG.random(40).astype("f4"),
    "d": RNG.normal(size=6),
    "s": (RNG.normal(size=(2, 4, 4)) + np.eye(4)[::-1] * 3),
    "h": RNG.normal(size=(4, 6)).astype("f2"),
    "k": RNG.integers(-5, 5, 12),
    "i": RNG.integers(-99, 99, (3, 4)).astype("i4"),
    "u": RNG.integers(256, size=(4, 5, 3)).astype("u1"),
    "b": RNG.random((5, 7)) < 0.4,
    "n": np.array([[1, np.nan, -2], [np.nan, np.nan, np.nan], [np.inf, 0, -0.0]], "f4"),
    "e": np.zeros((0, 3), "f4"),
    "z": np.array(2.5, "f4"),
}

UNARY = """abs arccos arccosh arcsin arcsinh arctan arctanh cbrt conj cos cosh deg2rad exp exp2 expm1 fabs invert isfinite isinf
isnan log log10 log1p log2 logical_not negative positive rad2deg rint sign signbit sin sinh sqrt square tan tanh""".split()
BINARY = """add arctan2 bitwise_and bitwise_or bitwise_xor copysign divide equal floor_divide fmax fmin fmod greater
greater_equal heaviside hypot left_shift less less_equal logaddexp logical_and logical_or logical_xor maximum minimum multiply
nextafter not_equal power remainder right_shift subtract""".split()
# The starts of the lines that read and write through indices.
ON_A_GPU = ("m[[0, 2, -1]]", "m[1] = 0", "v[k] =")
# Their operators are used nowhere else.
OF_ARRAYS_ALONE = "arctan2 copysign expm1 floor_divide hypot log10 log1p log2 logaddexp nextafter signbit trunc".split()


def read_lines(name):
    return (Path(__file__).parent / "lines" / f"{name}.txt").read_text().splitlines()[1:]


def evaluate(line, module):
    names = {"xp": module, "np": np, "math": math} | {name: module.array(array) for name, array in GIVEN.items()}
    statements, _, expression = line.rpartition(";")
    exec(statements, names)
    return eval(expression.strip(), names)


def list_corners(dtype):
    if dtype.kind == "f":
        return np.array([0, -0.0, 1, -1, 0.5, -2.5, 3, 7.25, -1000, 0.001, 1000, math.inf, -math.inf, math.nan], dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    return np.array([0, 1, 2, 7, 100, np.iinfo(dtype).max, *([-1, -3, np.iinfo(dtype).min] if dtype.kind == "i" else [])], dtype)


class Functions(ModuleCase):
    def test_lines_give_what_numpy_gives(self):
        lines = read_lines("same") + (read_lines("same-in-numpy-2") if HAS_NUMPY_2 else [])
        for device in self.on_each_device():
            for line in lines if device == "cpu" or IS_THOROUGH else [line for line in lines if line.startswith(ON_A_GPU)]:
                with self.subTest(line, device=device):
                    assert_same(evaluate(line, gs), evaluate(line, np), line)

    def test_errors_are_those_of_numpy_and_come_at_the_line(self):
        for line in read_lines("refused"):
            with self.subTest(line):
                with self.assertRaises(Exception) as expected:
                    evaluate(line + "; 0", np)
                kind = next(kind for kind in (IndexError, TypeError, ValueError, OverflowError, np.linalg.LinAlgError)
                            if isinstance(expected.exception, kind))
                with self.assertRaises(kind):
                    evaluate(line + "; 0", gs)

    def compare_function(self, name, *operands):
        what = f"{name} of {[str(x.dtype) for x in operands]}"
        try:
            expected = getattr(np, name)(*operands)
        except (TypeError, ValueError) as error:
            with self.assertRaises(ValueError if isinstance(error, ValueError) else TypeError, msg=what):
                np.asarray(getattr(gs, name)(*map(gs.asarray, operands)))
            return

        result = getattr(gs, name)(*map(gs.asarray, operands))
        assert_same(result, expected, what, is_exact=name in ("nextafter", "copysign"))
        # Which of two zeros is the greater is open.
        if expected.dtype.kind == "f" and name not in ("maximum", "minimum", "fmax", "fmin", "sign", "nextafter"):
            is_zero = expected == 0
            np.testing.assert_array_equal(np.signbit(np.asarray(result))[is_zero], np.signbit(expected)[is_zero], what)

    def compare_corners(self, name, *dtypes):
        with self.subTest(name, dtypes=dtypes):
            self.compare_function(name, *[list_corners(dtype).reshape(-1, *[1] * place) for place, dtype in enumerate(dtypes)])

    def test_elementwise_functions_have_the_types_and_corners_of_numpy(self):
        for name, dtype in itertools.product(UNARY, DTYPES):
            self.compare_corners(name, dtype)
        pairs = list(itertools.permutations(DTYPES, 2))
        for place, name in enumerate(BINARY):
            for dtypes in [*zip(DTYPES, DTYPES), *(pairs if IS_THOROUGH else pairs[place % 11::11])]:
                self.compare_corners(name, *dtypes)

    def test_functions_that_onnx_lacks_have_their_corners_on_a_gpu(self):
        gs.set_default_device("gpu0")
        for name in [*UNARY, *BINARY, "trunc"] if IS_THOROUGH else OF_ARRAYS_ALONE:
            # A GPU may flush the neighbours of zero.
            corners = list_corners(np.dtype("f4"))[2 if name == "nextafter" else 0:]
            with self.subTest(name):
                self.compare_function(name, *[corners, corners[:, None]][:getattr(np, name).nin])

    def test_logarithms_of_powers_are_whole(self):
        for _ in self.on_each_device():
            assert_same(gs.log2(2 ** gs.arange(-99.0, 99)), np.arange(-99, 99, dtype="f4"), is_exact=True)
            assert_same(gs.log10(gs.asarray(10.0 ** np.arange(11), "f4")), np.arange(11, dtype="f4"), is_exact=True)

    def test_python_floats_and_new_arrays_are_f32(self):
        made = [gs.asarray(1.5), gs.asarray([1, 2.5]), gs.asarray([]), gs.zeros(2), gs.ones(2), gs.empty(2), gs.full(2, 1.0),
                gs.eye(2), gs.arange(2.0), gs.linspace(0, 1), gs.arange(2) * 0.5, gs.sqrt(2), gs.divide(1, 2), gs.random.rand(2),
                gs.append(gs.ones(1), 0), gs.append(gs.ones(1, "f2"), 0.1), gs.asarray([[gs.ones(()), 0], [0, 1]])]
        self.assertEqual({x.dtype for x in made}, {np.dtype("f4")})
        self.assertEqual([gs.asarray(x).dtype for x in (np.ones(2), np.float64(1), [np.float64(1)])], [np.dtype("f8")] * 3)
        self.assertEqual([gs.zeros(1, name).itemsize for name in ("i4", "i8", "u1", "f8", ">i2")], [4, 8, 1, 8, 2])

    def test_what_has_no_type_here_is_refused(self):
        for given in (1j, np.ones(2, complex), ["a"], np.array([None]), np.zeros(2, "M8[s]"), {}):
            with self.assertRaises(TypeError):
                gs.asarray(given)
        with self.assertRaisesRegex(ValueError, "at most 16 dimensions"):
            gs.zeros(1)[(None,) * 16]

    def test_a_function_that_we_lack_does_not_run_on_the_host(self):
        x = gs.eye(3)
        for call in (lambda: np.linalg.svd(x), lambda: np.fft.fft(x), lambda: np.gcd(x, x), lambda: np.trim_zeros(x[0]),
                     lambda: np.subtract.reduce(x), lambda: np.add.reduceat(x, [0])):
            with self.assertRaisesRegex(TypeError, "gsched has no"):
                call()

    def test_arguments_have_the_names_and_places_of_numpy(self):
        def list_positional(function):
            return [given for given in inspect.signature(function).parameters.values() if given.kind < given.VAR_POSITIONAL]

        n_compared = 0
        for ours, theirs in ((gs, np), (gs.linalg, np.linalg)):
            # NumPy's load() is another thing, and its version 2 has changed reshape().
            for name in set(ours.__all__) - {"load", "reshape"}:
                # NumPy's functions in C show no signature, or only in its later versions.
                if inspect.isfunction(getattr(ours, name)) and inspect.isfunction(inspect.unwrap(getattr(theirs, name, None))):
                    for own, wanted in zip(list_positional(getattr(ours, name)), list_positional(getattr(theirs, name))):
                        if wanted.kind == wanted.POSITIONAL_OR_KEYWORD:
                            self.assertEqual((own.name, own.kind), (wanted.name, wanted.kind), name)
                            n_compared += 1
        self.assertGreater(n_compared, 200)
        self.assertEqual(gs.ones(1).astype(dtype="i4").clip(min=2).tolist(), [2])

    def test_only_what_is_public_shows(self):
        for module in (gs, gs.linalg, gs.random):
            self.assertEqual([name for name in dir(module) if name[0] != "_" and name not in module.__all__], [])
        self.assertRaisesRegex(TypeError, "asarray", gs.Array, [1, 2])

    def test_numpy_writes_our_result_to_its_own_array(self):
        host = np.ones(3, "f4")
        host += gs.arange(3.0)
        self.assertEqual((type(host), host.tolist()), (np.ndarray, [1, 2, 3]))

    def test_text_is_as_numpy_writes_it(self):
        x = gs.asarray([[1, 2], [3, 4]], "i4")
        self.assertEqual((repr(x), str(x[0])), ("Array([[1, 2],\n       [3, 4]], dtype=int32)", "[1 2]"))
        self.assertEqual((f"{x.mean():.2f} {x.sum()}", x.tolist(), "abcd"[x[0, 1]]), ("2.50 10", [[1, 2], [3, 4]], "c"))
