"""One MPI rank against two, each with one thread."""

import json
import os
from pathlib import Path

from bench.known import blobs_and_cube, save_clouds
from bench.programs import run_command
from bench.timing import Figures


def _mpirun(ranks: int) -> list[str]:
    return ["mpirun", *(["--allow-run-as-root"] if os.geteuid() == 0 else []), "-n", str(ranks)]


def ranks(folder: Path) -> Figures:
    report = folder / "report.json"
    solve = (
        "estimate",
        "--epsilon",
        0.01,
        "--method",
        "sinkhorn",
        "--threads",
        1,
        "--device",
        "cpu",
    )

    def seconds(count: int) -> float:
        run_command(*solve, *files, "--report", report, launcher=_mpirun(count))
        return float(json.loads(report.read_text())["seconds"])

    files = save_clouds(folder, *blobs_and_cube(2**16, 3))
    one, two = map(min, zip(*[(seconds(1), seconds(2)) for _ in range(3)], strict=True))

    def megabytes(count: int, rows: int) -> float:
        source, support = blobs_and_cube(rows, 3)
        files = save_clouds(folder, source, support[:64])
        return run_command(*solve, *files, launcher=_mpirun(count))

    # What a rank takes with next to no source is left out.
    whole, part = (megabytes(count, 2**22) - megabytes(count, 64) for count in (1, 2))
    return {"seconds": two, "efficiency": one / (2 * two), "source_memory_ratio": part / whole}
