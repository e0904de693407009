import time
from collections.abc import Callable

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
