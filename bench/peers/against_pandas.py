import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

from bench.programs import BUILD, run_command
from bench.timing import Figures, best_seconds


def tables(folder: Path) -> Figures:
    """Our reader against `pandas.read_csv`; then the whole command, with a solve on one point."""
    points = np.random.default_rng(0).normal(size=(10**6, 3))
    rows = pd.DataFrame(points).to_csv(index=False, header=False)
    (folder / "one.csv").write_text("x,y,z\n0,0,0\n")
    (folder / "small.csv").write_text("x,y,z\n" + rows)
    (folder / "large.csv").write_text("x,y,z\n" + rows * 10)

    def read(name: str) -> float:
        files = ("--source", folder / name, "--support", folder / "one.csv")
        return run_command("estimate", *files, "--epsilon", 1, "--eta", 1)

    def our_reader() -> float:
        return float(subprocess.check_output([BUILD / "bench/sower_read_table", small_file]))

    small_file = folder / "small.csv"
    rounds = [(our_reader(), *best_seconds(1, lambda: pd.read_csv(small_file))) for _ in range(15)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    small, large = best_seconds(3, lambda: read("small.csv"), lambda: read("large.csv"))
    return {
        "seconds": ours,
        "speedup": theirs / ours,
        "command_seconds": small,
        "time_ratio_at_ten_times": large / small,
        "memory_ratio_at_ten_times": read("large.csv") / read("small.csv"),
    }
