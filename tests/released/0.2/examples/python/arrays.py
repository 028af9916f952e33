"""Estimates π from ten million random points, on the best GPU."""

import gsched as gs

points = gs.random.default_rng(1).random((10_000_000, 2))  # made on the GPU
is_inside = (points ** 2).sum(axis=1) < 1                  # recorded, and not yet run
print(f"{4 * is_inside.mean():.2f}")                       # fused, run and read: 3.14
