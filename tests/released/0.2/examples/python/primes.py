"""Counts primes. A cheap sieve packs the numbers that pass it, and the costly test is launched only for those."""

import argparse

import gi

gi.require_version("Gsched", "1")
from gi.repository import Gsched  # noqa: E402

SIEVE = """#version 450
layout (local_size_x = 256) in;
layout (binding = 0) buffer Left { uint left[]; };
layout (binding = 1) buffer Count { uint n_left; };

void main ()
{
  uint number = gl_GlobalInvocationID.x;

  if (number < 2 || number >= left.length ())
    return;
  for (uint factor = 2; factor < min (number, 16); factor++)
    if (number % factor == 0)
      return;
  left[atomicAdd (n_left, 1)] = number;
}
"""

DIVIDE = """#version 450
layout (local_size_x = 256) in;
layout (binding = 0) buffer Left { uint left[]; };
layout (binding = 1) buffer Count { uint n_left; };
layout (binding = 2) buffer Primes { uint n_primes; };

void main ()
{
  // The last workgroup may reach past the count.
  if (gl_GlobalInvocationID.x >= n_left)
    return;

  uint number = left[gl_GlobalInvocationID.x];
  for (uint factor = 17; factor <= number / factor; factor += 2)
    if (number % factor == 0)
      return;
  atomicAdd (n_primes, 1);
}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("limit", type=int, nargs="?", default=1_000_000)
    limit = parser.parse_args().limit

    graph = Gsched.Graph()
    left = graph.add_temporary("left", "u32", ["n"])
    n_left, n_primes = graph.add_output("n_left", "u32", []), graph.add_output("n_primes", "u32", [])
    graph.add_kernel(Gsched.Kernel.new_from_glsl("sieve", SIEVE), [left, n_left], size="n")
    graph.add_kernel(Gsched.Kernel.new_from_glsl("divide", DIVIDE), [left, n_left, n_primes], size="n", size_from=n_left)

    run = Gsched.Context.new().compile(graph, n=limit).submit()
    passed, primes = run.get_output("n_left").to_numpy(), run.get_output("n_primes").to_numpy()
    print(f"{passed} numbers below {limit} pass the sieve, and {primes} are prime")


if __name__ == "__main__":
    main()
