"""Prints the seconds that batch steps over the rows take, once the table is read."""

import sys
import time

import numpy as np
import polars as pl

path, steps, rate = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
table = pl.read_csv(path)
design, y = table.select(pl.lit(1.0), pl.exclude("y")).to_numpy(), table["y"].to_numpy()
w = np.zeros(design.shape[1])
start = time.perf_counter()
for _ in range(steps):
    w -= rate * (design.T @ (design @ w - y)) / len(y)
print(time.perf_counter() - start, *w)
