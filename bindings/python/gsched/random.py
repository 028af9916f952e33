# SPDX-License-Identifier: LGPL-2.1-or-later
"""Random numbers that are made on the device. A seed gives the same bits on every device, but not NumPy's.

    rng = gsched.random.default_rng(1)
    noise = rng.normal(size=(480, 640))

Floats are f32 unless a type is asked for. A generator's state is an array, so it also advances in jitted functions and loops.
"""

from __future__ import annotations

import math
import operator
import threading
from typing import TYPE_CHECKING, Any

import numpy as np
from gi.overrides._gsched_waits import call_locked
from numpy.typing import DTypeLike

import gsched as gs
from gsched._indexing import take_within
from gsched._lazy.dtypes import F16, F32, F64, I64, U32, U64, DType, as_dtype
from gsched._lazy.nodes import Shape
from gsched._numbers import LIMITS
from gsched._operands import Operand, as_array, check_target, checked, operate
from gsched._shapes import ShapeLike, as_integers, as_shape, broadcast_shapes, check_axis, check_broadcast

if TYPE_CHECKING:
    from gsched._array import Array

__all__ = ["Generator", "choice", "default_rng", "exponential", "normal", "permutation", "rand", "randint", "randn", "random",
           "seed", "shuffle", "standard_normal", "uniform"]


def __dir__() -> list[str]:
    return __all__


Size = ShapeLike | None

# The counter of one draw has 31 bits.
MAX_ELEMENTS = (1 << 31) - 1
# At most one integer in 2²⁴ comes from bits that favour some numbers.
UNFAIRNESS_BITS = 24


def _find_shape(size: Size, *parameters: Operand) -> Shape:
    own = broadcast_shapes(*map(gs.shape, parameters))
    if size is None:
        return own
    check_broadcast(own, as_shape(size))
    return as_shape(size)


def _as_float_dtype(given: DTypeLike) -> DType:
    dtype = as_dtype(given)
    if dtype.kind != "f":
        raise TypeError(f"A type of floats is needed, and {dtype} was given")
    return dtype


class Generator:
    """Its methods are those of NumPy's. Get one from `default_rng()`."""

    def __init__(self, seed: Any = None) -> None:
        self._key = (gs.zeros((), U32), gs.zeros((), U32))
        self._n_draws = gs.zeros((), U32)
        self._lock = threading.Lock()
        self._seed(seed)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._key, self._n_draws

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        (self._key, self._n_draws), self._lock = state, threading.Lock()

    def _seed(self, seed: Any = None) -> None:
        # NumPy needs real ints, and a jitted function's arguments only pass for those.
        if isinstance(seed, (int, list, tuple, gs.Array)):
            seed = as_integers(seed)
        sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        call_locked(self._lock, self._restart_locked, sequence.generate_state(2))

    def _restart_locked(self, key: Any) -> None:
        for word, value in zip((*self._key, self._n_draws), (*key, 0)):
            word[...] = value

    def _draw_bits(self, shape: Shape, dtype: DType = U32) -> Array:
        if dtype is U64:
            return self._draw_bits(shape).astype(U64) << 32 | self._draw_bits(shape)
        if math.prod(shape) > MAX_ELEMENTS:
            raise ValueError(f"One draw has at most {MAX_ELEMENTS} elements, and the shape {shape} was given")
        return call_locked(self._lock, self._draw_locked, shape)

    def _draw_locked(self, shape: Shape) -> Array:
        bits = operate("gsched.RandomBits", [*self._key, self._n_draws], U32, shape, shape=shape)
        self._n_draws += 1
        return bits

    def _draw_above_zero(self, shape: Shape, dtype: DType) -> Array:
        """Uniform up to 1, with all the bits of a word near 0, where a logarithm needs them. f16 gives f32."""
        bits = self._draw_bits(shape, U64 if dtype is F64 else U32)
        return (bits.astype(F32 if dtype is F16 else dtype) + 0.5) * 2.0 ** (-8 * bits.itemsize)

    def _draw_below(self, count: int, shape: Shape) -> Array:
        bits = self._draw_bits(shape, U64)
        if count & (count - 1) == 0:
            return bits & (count - 1)

        # Bits past the last whole multiple of the count would favour the low numbers, so they are drawn again.
        n_unfair = (1 << 64) % count
        for _ in range(math.ceil(UNFAIRNESS_BITS / (64 - math.log2(n_unfair))) - 1):
            bits = gs.where(bits < (1 << 64) - n_unfair, bits, self._draw_bits(shape, U64))
        return bits % count

    # Floats

    def random(self, size: Size = None, dtype: DTypeLike = F32) -> Array:
        """From 0 up to 1, which is left out."""
        target = _as_float_dtype(dtype)
        bits = self._draw_bits(_find_shape(size), U64 if target is F64 else U32)
        n_kept = np.finfo(target).nmant + 1
        return (bits >> (8 * bits.itemsize - n_kept)).astype(target) * 2.0 ** -n_kept

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None, *, dtype: DTypeLike = F32) -> Array:
        target = _as_float_dtype(dtype)
        start = as_array(low, target)
        return start + (as_array(high, target) - start) * self.random(_find_shape(size, low, high), target)

    def standard_normal(self, size: Size = None, dtype: DTypeLike = F32) -> Array:
        """By the transform of Box and Muller."""
        shape, target = _find_shape(size), _as_float_dtype(dtype)
        radius = gs.sqrt(-2 * gs.log(self._draw_above_zero(shape, target)))
        return as_array(radius * gs.cos(2 * math.pi * self._draw_above_zero(shape, target)), target)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None, *, dtype: DTypeLike = F32) -> Array:
        values = self.standard_normal(_find_shape(size, loc, scale), dtype)
        return as_array(loc, values.dtype) + as_array(scale, values.dtype) * values

    def exponential(self, scale: Any = 1.0, size: Size = None, *, dtype: DTypeLike = F32) -> Array:
        target = _as_float_dtype(dtype)
        uniform = self._draw_above_zero(_find_shape(size, scale), target)
        return as_array(scale, target) * as_array(abs(gs.log(uniform)), target)

    # Integers and choices

    def integers(self, low: int, high: int | None = None, size: Size = None, dtype: DTypeLike = I64,
                 endpoint: bool = False) -> Array:
        first, last = map(operator.index, (0, low) if high is None else (low, high))
        if not endpoint:
            last -= 1
        target = as_dtype(dtype)
        if target.kind == "f":
            raise TypeError(f"A type of integers is needed, and {target} was given")
        least, greatest = LIMITS.get(target, (0, 1))
        if not least <= first <= last <= greatest:
            raise ValueError(f"There are no numbers of {target} from {first} to {last}")

        # The sum wraps round in u64, which gives a negative number its bits.
        return (self._draw_below(last - first + 1, _find_shape(size)) + first % (1 << 64)).astype(target)

    def permutation(self, x: Any, axis: int = 0) -> Array:
        if gs.ndim(x) == 0:
            return gs.argsort(self._draw_bits(as_shape(x), U64))
        x = as_array(x)
        axis = check_axis(axis, x.ndim)
        return take_within(x, self.permutation(x.shape[axis]), axis)

    def shuffle(self, x: Array, axis: int = 0) -> None:
        check_target(x, "shuffle")
        x[...] = self.permutation(x, axis)

    def _choose_by_weight(self, weights: Array, shape: Shape, replace: bool) -> Array:
        count = math.prod(shape)
        are_too_few = gs.count_nonzero(weights) < (1 if replace else count)
        is_wrong = (~(weights >= 0)).any() | (abs(weights.sum() - 1) > 1e-3) | are_too_few
        weights = checked(weights, is_wrong, ValueError, "The probabilities must sum to 1, with enough above 0 and none below")
        if replace:
            ends = gs.cumsum(weights)
            return gs.searchsorted(ends / ends[-1], self.random(shape, weights.dtype), "right")
        # Each waits for a time whose rate is its weight, and the first to arrive are taken.
        times = self.exponential(1 / weights, dtype=weights.dtype)
        return gs.argsort(times)[:count].reshape(shape)

    def choice(self, a: Any, size: Size = None, replace: bool = True, p: Operand | None = None, axis: int = 0) -> Array:
        source = None if gs.ndim(a) == 0 else as_array(a)
        length = operator.index(a) if source is None else source.shape[check_axis(axis, source.ndim)]
        shape = _find_shape(size)
        if not replace and math.prod(shape) > length:
            raise ValueError(f"{math.prod(shape)} different ones cannot be taken from {length}")

        if p is not None and gs.shape(p) != (length,):
            raise ValueError(f"{length} probabilities are needed, and the shape {gs.shape(p)} was given")
        if p is not None:
            # The sum makes floats of at least 32 bits.
            indices = self._choose_by_weight(as_array(p) + gs.zeros((), F32), shape, replace)
        elif replace:
            indices = self.integers(length, size=shape)
        else:
            indices = self.permutation(length)[:math.prod(shape)].reshape(shape)
        if source is None:
            return indices[()]
        return take_within(source, indices, check_axis(axis, source.ndim))


def default_rng(seed: Any = None) -> Generator:
    """A seed is what NumPy takes. Without one, each generator differs."""
    return seed if isinstance(seed, Generator) else Generator(seed)


# NumPy's older functions share one generator.

_shared = Generator()

seed = _shared._seed
random, uniform, normal, standard_normal = _shared.random, _shared.uniform, _shared.normal, _shared.standard_normal
exponential, randint = _shared.exponential, _shared.integers
permutation, shuffle, choice = _shared.permutation, _shared.shuffle, _shared.choice


def rand(*shape: int) -> Array:
    return random(shape)


def randn(*shape: int) -> Array:
    return standard_normal(shape)
