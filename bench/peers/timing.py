import subprocess
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Figures = dict[str, float]


def best_seconds(rounds: int, *works: Callable[[], object]) -> list[float]:
    """The shortest time of each, taken in turns so that all meet the same noise."""
    best = [float("inf")] * len(works)
    for _ in range(rounds):
        for k, work in enumerate(works):
            start = time.perf_counter()
            work()
            best[k] = min(best[k], time.perf_counter() - start)
    return best


def run_command(*arguments: object) -> float:
    """Runs the sower command itself, without Python's start-up. Returns its peak memory in MB."""
    import sower

    program = f"{sower.__path__[0]}/bin/sower"
    command = ["/usr/bin/time", "-f", "%M", program, *map(str, arguments), "--quiet"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) / 1000


def kl(answer: Any, weights: Any) -> float:
    held = answer > 0
    logs = np.log(answer[held]) - np.log(np.maximum(weights[held], 1e-320))
    return float(answer[held] @ logs - answer.sum() + weights.sum())


def blobs_and_cube(count: int, dimension: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    centres = random.uniform(0.2, 0.8, (5, dimension))
    noise = 0.07 * random.normal(size=(count, dimension))
    return centres[random.integers(5, size=count)] + noise, random.random((count, dimension))
