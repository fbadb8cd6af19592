import sys

import numpy as np
import polars as pl

table = pl.read_csv(sys.argv[1])
design = table.select(pl.lit(1.0), pl.exclude("y")).to_numpy()
print(*np.linalg.lstsq(design, table["y"].to_numpy())[0])
