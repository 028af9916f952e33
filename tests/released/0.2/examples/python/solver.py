"""Finds the steady temperature of a plate with one hot edge, by Jacobi's method. One run loops until it has settled."""

import argparse
import sys
from typing import Any

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gsched", "1")
from gi.repository import Gsched  # noqa: E402

SWEEP = """#version 450
layout (local_size_x = 16, local_size_y = 8) in;
layout (binding = 0) buffer Before { float before[]; };
layout (binding = 1) buffer After { float after[]; };
layout (push_constant) uniform Parameters { uint n; };

void main ()
{
  uvec2 place = gl_GlobalInvocationID.xy;
  uint i = place.y * n + place.x;

  if (place.x >= n || place.y >= n)
    return;
  bool is_edge = place.x == 0 || place.y == 0 || place.x == n - 1 || place.y == n - 1;
  after[i] = is_edge ? before[i] : (before[i - 1] + before[i + 1] + before[i - n] + before[i + n]) / 4;
}
"""


def build_graph() -> Gsched.Graph:
    sweep = Gsched.Kernel.new_from_glsl("sweep", SWEEP)
    graph = Gsched.Graph()
    graph.add_param("tolerance", 1e-4)
    graph.add_param("most_rounds", 1_000_000)
    plate = graph.add_output("plate", "f32", ["n", "n"])
    residual = graph.add_output("residual", "f32", [])
    last_round = graph.add_output("last_round", "u32", [])
    between = graph.add_temporary("between", "f32", ["n", "n"])
    unsettled = graph.add_temporary("unsettled", "bool", [])

    plate[...] = graph.add_input("start", "f32", ["n", "n"])
    unsettled[...] = True
    with graph.repeat("most_rounds", while_=unsettled, index=last_round):
        graph.add_kernel(sweep, [plate, between], size=["n", "n"], n="n")
        graph.add_kernel(sweep, [between, plate], size=["n", "n"], n="n")
        residual[...] = abs(plate - between).max()
        unsettled[...] = residual > "tolerance"
    return graph


def hot_plate(size: int) -> NDArray[Any]:
    plate = np.zeros((size, size))
    plate[0] = 100
    return plate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=129)
    parser.add_argument("--tolerance", type=float, default=1e-4)
    arguments = parser.parse_args()

    plan = Gsched.Context.new().compile(build_graph(), n=arguments.size)
    run = plan.submit(start=hot_plate(arguments.size), tolerance=arguments.tolerance)
    try:
        print("Solving", flush=True)
        run.wait()
    except KeyboardInterrupt:
        run.cancel()
        print("Interrupted")
        sys.exit(130)

    plate, residual, last_round = (run.get_output(name).to_numpy() for name in ("plate", "residual", "last_round"))
    centre = plate[arguments.size // 2, arguments.size // 2]
    print(f"After {2 * (last_round + 1)} sweeps the residual is {residual:.2g}, and the centre is at {centre:.1f} degrees")


if __name__ == "__main__":
    main()
