"""Finds the steady temperature of a plate with one hot edge, by Jacobi's method. Ctrl-C gives the result so far."""

import argparse
from typing import Any

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gsched", "1")
from gi.repository import Gio, Gsched  # noqa: E402

SWEEP = """#version 450
layout (local_size_x = 16, local_size_y = 8) in;
layout (binding = 0) buffer Before { float before[]; };
layout (binding = 1) buffer After { float after[]; };
layout (binding = 2) buffer Residual { uint residual; };
layout (push_constant) uniform Parameters { uint n; bool measures; };

void main ()
{
  uvec2 place = gl_GlobalInvocationID.xy;
  uint i = place.y * n + place.x;

  if (place.x >= n || place.y >= n)
    return;
  bool is_edge = place.x == 0 || place.y == 0 || place.x == n - 1 || place.y == n - 1;
  after[i] = is_edge ? before[i] : (before[i - 1] + before[i + 1] + before[i - n] + before[i + n]) / 4;
  // The bits of floats that are not negative are ordered as the floats are.
  if (measures)
    atomicMax (residual, floatBitsToUint (abs (after[i] - before[i])));
}
"""

SWEEPS_IN_A_RUN = 50


def build_graph() -> Gsched.Graph:
    sweep = Gsched.Kernel.new_from_glsl("sweep", SWEEP)
    graph = Gsched.Graph()
    before = graph.add_input("start", "f32", ["n", "n"])
    residual = graph.add_output("residual", "f32", [])
    for left in reversed(range(SWEEPS_IN_A_RUN)):
        after = graph.add_temporary(None, "f32", ["n", "n"]) if left else graph.add_output("end", "f32", ["n", "n"])
        graph.add_kernel(sweep, [before, after, residual], size=["n", "n"], n="n", measures=left == 0)
        before = after
    return graph


class Solver:
    """A run only reads `self.current`, so one that is cancelled leaves it whole."""

    def __init__(self, context: Gsched.Context, plate: NDArray[Any]) -> None:
        self.plan = context.compile(build_graph(), n=len(plate))
        self.current = context.from_numpy(plate, "f32")
        self.spare = context.zeros(plate.shape)
        self.sweeps = 0
        self.residual = np.inf

    def advance(self, cancellable: Gio.Cancellable | None = None) -> None:
        run = self.plan.submit(start=self.current, end=self.spare, cancellable=cancellable)
        self.residual = float(run.get_output("residual").to_numpy())
        self.current, self.spare = self.spare, self.current
        self.sweeps += SWEEPS_IN_A_RUN

    def solve(self, tolerance: float, cancellable: Gio.Cancellable | None = None) -> None:
        while self.residual > tolerance:
            self.advance(cancellable)


def hot_plate(size: int) -> NDArray[Any]:
    plate = np.zeros((size, size))
    plate[0] = 100
    return plate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=129)
    parser.add_argument("--tolerance", type=float, default=1e-4)
    arguments = parser.parse_args()

    solver = Solver(Gsched.Context.new(), hot_plate(arguments.size))
    try:
        print("Solving", flush=True)
        solver.solve(arguments.tolerance)
    except KeyboardInterrupt:
        print("Interrupted")
    centre = solver.current.to_numpy()[arguments.size // 2, arguments.size // 2]
    print(f"After {solver.sweeps} sweeps the residual is {solver.residual:.2g}, and the centre is at {centre:.1f} degrees")


if __name__ == "__main__":
    main()
