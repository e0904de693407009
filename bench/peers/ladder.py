"""The time that each of several ways takes to one true error, in this process."""

import math
import time
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from bench.peers.contenders import Call
from bench.timing import Figures, best_seconds

Ladder = Callable[[int], Call]
"""Takes an effort from 1 up, and returns the call to time."""

MOST_RUNGS = 24
#: A peer is stopped once a call takes this many times the best peer's, or this long.
MOST_OVER_BEST = 1.5
MOST_SECONDS = 20
SECONDS_OF_REPEATS = 3


def steps(effort: int) -> int:
    """2, 3, 4, 6, 8, 11, ...: two rungs double them."""
    return round(math.sqrt(2) ** (effort + 1))


def _climb(ladder: Ladder, error_of: Callable[[Any], float], goal: float, cap: float) -> Figures:
    for effort in range(1, MOST_RUNGS + 1):
        call = ladder(effort)
        if effort == 1:
            call()  # it may compile
        start = time.perf_counter()
        found = call()
        seconds = time.perf_counter() - start
        error = error_of(found)
        if error <= goal:
            (again,) = best_seconds(min(50, int(SECONDS_OF_REPEATS / seconds)), call)
            return {"seconds": min(seconds, again), "error": error}
        if seconds > cap:
            break
    return {"over_seconds": seconds, "error": error if math.isfinite(error) else 1e300}


def compare(
    ours: Ladder, peers: Mapping[str, Ladder], error_of: Callable[[Any], float], goal: float
) -> Figures:
    """`lead` is the best peer's time over ours; a lower bound if none reached the goal."""
    cells = {}
    cap = float(MOST_SECONDS)
    for name, ladder in {"sower": ours, **peers}.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            cell = cells[name] = _climb(ladder, error_of, goal, cap)
        if name != "sower":
            cap = min(cap, MOST_OVER_BEST * cell.get("seconds", math.inf))
    reached = [cells[name]["seconds"] for name in peers if "seconds" in cells[name]]
    best = min(reached) if reached else min(cells[name]["over_seconds"] for name in peers)
    figures = {
        f"{name}/{key}": value for name, cell in cells.items() for key, value in cell.items()
    }
    return figures | {"lead": best / cells["sower"].get("seconds", math.inf)}


def tensor(array: Any) -> Any:
    import torch

    # Subnormal entries of a kernel would slow its products several times.
    torch.set_flush_denormal(True)
    return torch.tensor(array, dtype=torch.float32)


def geomloss_at(epsilon: float, effort: int, **settings: Any) -> Any:
    """Its cost is half of ours. Annealing from just above the blur gives it that many steps."""
    from geomloss import SamplesLoss

    blur, start = math.sqrt(epsilon / 2), 1.004
    return SamplesLoss(
        blur=blur, diameter=start * blur, scaling=start ** (-1 / (2 * steps(effort))), **settings
    )
