#!/usr/bin/env python3
"""Times the module `gsched` beside PyTorch on an NVIDIA GPU, and beside NumPy on the CPU. It checks all values."""

import argparse
import importlib.util
import statistics
import sys
import time

import numpy as np

import gsched as gs

N_UNKNOWNS, N_ITERATIONS = 16384, 200


def formula(xp, x, y):
    """Ten operations."""
    return xp.sqrt(x * x + y * y) * 0.5 + xp.exp(-x) * y - 1


def multiply(xp, p):
    """By the matrix of Poisson's equation on a square grid."""
    grid = p.reshape(128, 128)
    around = xp.pad(grid, (1, 1, 1, 1) if xp is not gs else 1)
    return (4 * grid - around[:-2, 1:-1] - around[2:, 1:-1] - around[1:-1, :-2] - around[1:-1, 2:]).reshape(-1)


def iterate(xp, state):
    x, r, p, size, count = state
    q = multiply(xp, p)
    alpha = size / (p @ q)
    x, r = x + alpha * p, r - alpha * q
    new_size = r @ r
    return x, r, r + new_size / size * p, new_size, count + 1


def goes_on(state):
    return (state[3] > 1e-20) & (state[4] < N_ITERATIONS)


def time_in_turns(functions, seconds):
    """The median of each, in µs."""
    times = [[] for _ in functions]
    for function in functions * 3:
        function()
    end = time.monotonic() + seconds
    while len(times[0]) < 5 or time.monotonic() < end:
        for function, own in zip(functions, times):
            # Each gets a few calls in a row, as in a user's loop.
            for _ in range(3):
                start = time.perf_counter()
                function()
                own.append((time.perf_counter() - start) * 1e6)
    return [statistics.median(own) for own in times]


class Bench:
    def __init__(self, arguments):
        self.seconds, self.shrink, self.failures = arguments.seconds, arguments.shrink, []
        self.rng = np.random.default_rng(1)

    def compare(self, name, ours, theirs, baseline, target, *, n_items=1, tolerance=1e-5):
        """Both give their result, and wait for it."""
        result, expected = np.asarray(ours()), theirs()
        expected = np.asarray(expected.cpu() if hasattr(expected, "cpu") else expected)
        if not np.abs(result - expected).max() <= tolerance * np.abs(expected).max():
            self.failures.append(name)
        ours_us, theirs_us = (median / n_items for median in time_in_turns([ours, theirs], self.seconds))
        print(f"{name:20} {ours_us:11.1f} {theirs_us:11.1f} {ours_us / theirs_us:6.2f} {target:>7}  {baseline}", flush=True)

    def draw(self, count):
        return self.rng.random(count, "f4")


def evaluated(array):
    gs.eval(array)
    return array


def measure_cpu(bench):
    """Run it under `taskset` for fewer cores."""
    gs.set_default_device("cpu")
    x, y = (bench.draw((1 << 26) // bench.shrink) for _ in range(2))
    own_x, own_y = gs.asarray(x), gs.asarray(y)
    bench.compare("formula-64M-cpu", lambda: evaluated(formula(gs, own_x, own_y)), lambda: formula(np, x, y), "NumPy", "0.5")


class Rival:
    """PyTorch, with the names that the formulas use."""

    def __init__(self):
        import torch

        self.torch, self.device = torch, "cuda" if torch.cuda.is_available() else "cpu"
        self.sqrt, self.exp, self.pad = torch.sqrt, torch.exp, torch.nn.functional.pad

    def upload(self, *hosts):
        return [(gs.asarray(host), self.torch.from_numpy(host).to(self.device)) for host in hosts]

    def evaluated(self, tensor):
        if self.device == "cuda":
            self.torch.cuda.synchronize()
        return tensor


def measure_formulas(bench, rival):
    (x, their_x), (y, their_y) = rival.upload(*[bench.draw((1 << 26) // bench.shrink) for _ in range(2)])
    bench.compare("formula-64M", lambda: evaluated(formula(gs, x, y)), lambda: rival.evaluated(formula(rival, their_x, their_y)),
                  "PyTorch", "0.33")

    (x, their_x), (y, their_y) = rival.upload(bench.draw(1000), bench.draw(1000))
    jitted = gs.jit(lambda x, y: formula(gs, x, y))
    for name, ours, target in (("formula-1000", lambda: np.asarray(formula(gs, x, y)), "2"),
                               ("formula-1000-jit", lambda: np.asarray(jitted(x, y)), "1")):
        bench.compare(name, ours, lambda: formula(rival, their_x, their_y).cpu().numpy(), "PyTorch", target)
    recording_us = time_in_turns([lambda: jitted(x, y)], bench.seconds)[0]
    waiting_us = time_in_turns([lambda: gs.eval(jitted(x, y))], bench.seconds)[0]
    print(f"  The jitted call alone takes {recording_us:.1f} µs, and {waiting_us:.1f} until its result is on the device")


def measure_solver(bench, rival):
    ((b, their_b),) = rival.upload(bench.draw(N_UNKNOWNS))

    @gs.jit
    def solve(b):
        return gs.while_loop(goes_on, lambda state: iterate(gs, state), (gs.zeros_like(b), b, b, b @ b, gs.asarray(0, "i4")))[0]

    def solve_theirs():
        state = (rival.torch.zeros_like(their_b), their_b, their_b, their_b @ their_b, 0)
        while goes_on(state):
            state = iterate(rival, state)
        return rival.evaluated(state[0])

    bench.compare("solver-iteration", lambda: evaluated(solve(b)), solve_theirs, "PyTorch", "30 µs", n_items=N_ITERATIONS,
                  tolerance=1e-3)


def measure_ordering(bench, rival):
    ((x, their_x),) = rival.upload(bench.draw((1 << 24) // bench.shrink) - 0.25)
    bench.compare("sort-16M", lambda: evaluated(gs.sort(x)), lambda: rival.evaluated(their_x.sort().values),
                  "PyTorch", "2", tolerance=0)
    bench.compare("cumsum-16M", lambda: evaluated(gs.cumsum(x)), lambda: rival.evaluated(their_x.cumsum(0)),
                  "PyTorch", "2", tolerance=1e-4)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Without PyTorch there is only the row of the CPU.")
    parser.add_argument("--device", default="gpu0")
    parser.add_argument("--seconds", type=float, default=0.5, help="about how long each row is timed")
    parser.add_argument("--shrink", type=int, default=1, metavar="FACTOR", help="make the large arrays smaller, for a slow device")
    arguments = parser.parse_args()
    bench = Bench(arguments)

    print(f"{'':20} {'gsched, µs':>11} {'baseline':>11} {'ratio':>6} {'target':>7}")
    if importlib.util.find_spec("torch") is not None:
        gs.set_default_device(arguments.device)
        for measure in (measure_formulas, measure_solver, measure_ordering):
            measure(bench, Rival())
    measure_cpu(bench)
    if bench.failures:
        sys.exit(f"Wrong values: {', '.join(bench.failures)}")
