from pathlib import Path

import numpy as np
import pandas as pd

from bench.programs import run_command
from bench.timing import Figures, best_seconds


def tables(folder: Path) -> Figures:
    """Our whole process, with a solve against one point, against `pandas.read_csv` alone."""
    points = np.random.default_rng(0).normal(size=(10**6, 3))
    rows = pd.DataFrame(points).to_csv(index=False, header=False)
    (folder / "one.csv").write_text("x,y,z\n0,0,0\n")
    (folder / "small.csv").write_text("x,y,z\n" + rows)
    (folder / "large.csv").write_text("x,y,z\n" + rows * 10)

    def read(name: str) -> float:
        files = ("--source", folder / name, "--support", folder / "one.csv")
        return run_command("estimate", *files, "--epsilon", 1, "--eta", 1)

    small, large, theirs = best_seconds(
        3,
        lambda: read("small.csv"),
        lambda: read("large.csv"),
        lambda: pd.read_csv(folder / "small.csv"),
    )
    return {
        "seconds": small,
        "speedup": theirs / small,
        "time_ratio_at_ten_times": large / small,
        "memory_ratio_at_ten_times": read("large.csv") / read("small.csv"),
    }
