"""Random programs give the same arrays with the module `gsched` as with NumPy.

A program is a list of Python statements, so a failure prints what to run. Its floats stay small multiples of a quarter, or are
infinite or NaN, so that no order of summing changes a result and all comparisons are exact.
"""

import math
import os
import random
import re

import numpy as np
from module_support import DTYPES, IS_THOROUGH, ModuleCase, assert_same

import gsched as gs

N_STATEMENTS = 24
FIRST_SEED = int(os.environ.get("GSCHED_TEST_SEED", "0"))

FORMULAS = """
{a} + {b}
{a} - {b}
{a} * {b}
{a} // {b}
{a} % {b}
{a} & {b}
{a} ^ {b}
{a} >> {b}
{a} < {b}
{a} == {b}
{a} != {b}
xp.maximum({a}, {b})
xp.logical_or({a}, {b})
xp.where({a} > 1, {a}, {a2})
-{a}
~{a}
abs({a})
xp.isnan({a})
xp.sign({a})
{a}.copy()
{a}.astype(xp.{dtype})
{a}.sum({axis})
{a}.max({axis}, keepdims=True)
{a}.any({axis})
{a}.argmin({axis})
{a}.cumsum({axis})
xp.sort({a}, {axis})
xp.argsort({a}, {axis}, kind="stable")
xp.concatenate([{a}, {a2}], {axis})
xp.stack([{a}, {a2}], -1)
xp.roll({a}, {small}, {axis})
{a} @ {a2}.T
{a}[{key}]
{a}[{key}]
{a}[{key}]
{a}[{a} > 1]
{a}.T
xp.flip({a}, {axis})
xp.broadcast_to({a}, (2, *{a}.shape))
""".strip().splitlines()

UPDATES = """
{a}[{key}] = {b}
{a}[{key}] = {number}
{a}[{key}] = {a}[{key}][::-1]
{a}[{key}] += {number}
{a}[{a} < 1] = {number}
{a} += {b}
{a} *= {b}
{a}[...] = {b}
""".strip().splitlines()


class Program:
    """Invents statements, and keeps those that NumPy runs."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        # Along the longest, one element is a small enough part to be updated in place.
        self.lengths = [self.random.choice([0, 1, 2, 3, 3, 4, 5, 10]) for _ in range(3)]
        self.statements = []
        self.arrays = {}

    def invent_array(self):
        dtype = self.random.choice(DTYPES)
        shape = [self.random.choice([length, length, length, 1]) for length in self.lengths[self.random.randrange(4):]]
        values = {"b": [0, 1], "u": range(9), "i": range(-5, 9)}.get(dtype.kind, [0, 1, 2, -3, 0.5, -1.25, 4, math.nan, math.inf])
        elements = self.random.choices(values, k=math.prod(shape))
        return f"xp.asarray({elements}, xp.{dtype.type.__name__}).reshape({shape})"

    def invent_item(self, length):
        pick, ends = self.random.choice, [None, *range(-length - 1, length + 2)]
        indices = self.random.choices(range(-length, length) or [0], k=pick([1, 2, 2, 3]))
        mask = [pick([True, False]) for _ in range(length)]
        slices = [f"slice({pick(ends)}, {pick(ends)}, {pick([None, 2, -1, -2])})", ":", "1:", ":-1", "::-1"]
        return pick([*slices, indices[0], indices[0], f"xp.asarray({indices})[0]", indices, f"xp.asarray({indices})",
                     f"xp.asarray({mask}, bool)"])

    def invent_key(self, shape):
        n_items = self.random.randint(0, len(shape))
        starts_late = self.random.random() < 0.3
        items = [self.invent_item(length) for length in (shape[len(shape) - n_items:] if starts_late else shape[:n_items])]
        if self.random.random() < 0.2:
            items.insert(self.random.randint(0, n_items), None)
        return ", ".join(map(str, ["..."] * starts_late + items)) or "()"

    def invent_statement(self):
        target = f"x{len(self.statements)}"
        if len(self.arrays) < 3 or self.random.random() < 0.08:
            return f"{target} = {self.invent_array()}"

        pick = self.random.choice
        a, a2 = pick(list(self.arrays)), pick(list(self.arrays))
        shape, dtype = self.arrays[a].shape, self.arrays[a].dtype
        # With a Python float, an array of integers gives f32 here and f64 in NumPy.
        number = pick([0, 1, 2, 3, True, *([0.5, "nan"] if dtype.kind == "f" else [])])
        parts = dict(a=a, a2=a2, b=pick([a2, a2, number]), number=number, small=pick(range(-4, 5)), key=self.invent_key(shape),
                     dtype=pick(DTYPES).type.__name__, axis=pick([None, *range(-len(shape), len(shape))]))
        if self.random.random() < 0.3:
            return pick(UPDATES).format(**parts)
        return f"{target} = {pick(FORMULAS).format(**parts)}"

    def is_left_open(self, statement):
        """What a float gives as an integer that cannot hold it, and which shapes of an empty array can be assigned."""
        operands = [self.arrays[name] for name in re.findall(r"x\d+", statement.partition(" = ")[2])]
        has_cast = "astype" in statement or "] = x" in statement
        return has_cast and any(x.size == 0 or (x.dtype.kind == "f" and not ((x >= 0) & (x < math.inf)).all()) for x in operands)

    def try_statement(self, statement):
        """Gives NumPy's arrays after it, or None if NumPy refuses it or its results are not exact."""
        try:
            arrays = run([*self.statements, statement], np)
        except (ValueError, TypeError, IndexError, OverflowError):
            return None
        return arrays if all(map(is_exact, arrays.values())) else None

    def grow(self):
        while len(self.statements) < N_STATEMENTS:
            statement = self.invent_statement()
            arrays = None if self.is_left_open(statement) else self.try_statement(statement)
            if arrays is not None:
                self.statements.append(statement)
                self.arrays = arrays
        return self.statements


def is_exact(x):
    if not isinstance(x, (np.ndarray, np.generic)) or x.size > 400 or x.ndim > 5:
        return False
    finite = x[np.isfinite(x)] if x.dtype.kind == "f" else np.zeros(0)
    return bool((abs(finite) <= 16).all() and (finite * 4 % 1 == 0).all())


def run(statements, module, after_each=lambda names: None):
    names = {"xp": module, "nan": math.nan, "inf": math.inf}
    for statement in statements:
        exec(statement, names)
        after_each(names)
    return {name: x for name, x in names.items() if name[1:].isdigit()}


class Programs(ModuleCase):
    def compare(self, seed):
        statements, chooser = Program(seed).grow(), random.Random(seed)

        def evaluate_some(names):
            if chooser.random() < 0.1:
                gs.eval(chooser.choice(list(names.values())))

        with self.subTest(seed=seed, program="\n".join(statements)):
            expected, made = run(statements, np), run(statements, gs, evaluate_some)
            gs.eval(made)
            for name, x in expected.items():
                assert_same(made[name], x, name, is_exact=True)

    def test_random_programs_on_the_cpu(self):
        for seed in range(FIRST_SEED, FIRST_SEED + (1000 if IS_THOROUGH else 60)):
            self.compare(seed)

    def test_random_programs_on_a_gpu(self):
        gs.set_default_device("gpu0")
        for seed in range(FIRST_SEED, FIRST_SEED + (40 if IS_THOROUGH else 3)):
            self.compare(1000 + seed)
