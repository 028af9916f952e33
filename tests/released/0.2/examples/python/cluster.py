"""Spreads an array over two processes with Dask. Each computes its chunks with gsched, on its own machine's GPU.

Give the address of a Dask scheduler to use a real cluster.
"""

import sys

import dask.array as da
from distributed import Client

import gsched as gs


def main() -> None:
    with Client(sys.argv[1]) if sys.argv[1:] else Client(n_workers=2, threads_per_worker=1, dashboard_address=None):
        rows = da.arange(400_000, chunks=100_000, dtype="f4").reshape(4000, 100).map_blocks(gs.asarray)
        waves = da.sin(rows / 100)
        covariance = (waves.T @ waves / len(waves)).compute()
        print(type(covariance).__module__, f"{covariance.diagonal().mean():.5f}")


if __name__ == "__main__":
    main()
