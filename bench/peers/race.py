"""Every library's time to the same true error. Each way has its own process, under caps."""

import importlib.util
import math
import multiprocessing
import re
import tempfile
import time
import warnings
from functools import cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import sower
from bench import clouds
from bench.known import AtDefaults, Penalties, Product
from bench.peers.contenders import WAYS, Call, Task
from bench.timing import best_seconds

GOALS = (1e-2, 1e-4)
MOST_SECONDS = 20
MOST_MEGABYTES = 8000
#: For imports and compiling, which are not timed.
SECONDS_TO_PREPARE = 180
MOST_EFFORT = 26
SECONDS_OF_GRACE = 0.3
#: Imported once for all the ways, since that takes longer than most of their solves.
SLOW_IMPORTS = ("ot", "ott.solvers.linear")

TASKS = ("estimate", "transport")
PRODUCTS = (
    *(Product(size, 3, 0.01, 0.02) for size in (7, 10, 13, 14, 16)),
    *(Product(size, 64, 0.5, 1.0) for size in (10, 14, 16)),
    *(Product(size, 3, 0.01, math.inf) for size in (10, 14)),
)
Problem = Product | AtDefaults
PROBLEMS: tuple[Problem, ...] = (
    *PRODUCTS,
    *(AtDefaults(f"{product.name}/default", product.points) for product in PRODUCTS),
    *(
        AtDefaults(f"{task}/2^12/d{dimension}/{name}", partial(clouds.make, shape, 4096, dimension))
        for task in TASKS
        for dimension in (3, 64)
        for name, shape in clouds.SHAPES.items()
    ),
)
QUICK_PROBLEMS: tuple[Problem, ...] = (Product(6, 3, 0.1, 0.2), Product(6, 3, 0.1, math.inf))


def real_problems(data: Path) -> tuple[Problem, ...]:
    return tuple(
        AtDefaults(f"{task}/{read.__name__}", partial(read, data))
        for task in TASKS
        for read in (clouds.blood_cells, clouds.t_cells)
    )


class Heat(NamedTuple):
    """One way's part in a race."""

    way: str
    problem: Penalties
    folder: Path
    device: str
    most_seconds: float


class Attempt(NamedTuple):
    call: Call
    seconds: float
    error: float


def _read_task(problem: Penalties, folder: Path, device: str) -> Task:
    return Task(problem, np.load(folder / "source.npy"), np.load(folder / "support.npy"), device)


def _climb(heat: Heat, parent: Connection) -> None:
    """Raises the effort until each goal is met.

    It sends the seconds allowed for its next step, a goal with its cell, or None with why it stops.
    """
    warnings.simplefilter("ignore")
    name, problem, folder, device, most_seconds = heat
    task, answer = _read_task(problem, folder, device), np.load(folder / "answer.npy")
    # KeOps and Triton compile in their first call, which is made on a few points.
    WAYS[name].prepare(Task(problem, task.source[:512], task.support[:512], device), 1)()

    @cache
    def attempt(effort: int) -> Attempt:
        parent.send(SECONDS_TO_PREPARE)
        call = WAYS[name].prepare(task, effort)
        parent.send(most_seconds)
        start = time.perf_counter()
        found = call()
        return Attempt(call, time.perf_counter() - start, problem.error_of(found, answer.ravel()))

    effort = 1
    for goal in GOALS:
        least = effort
        while attempt(effort).error > goal and effort < MOST_EFFORT:
            least = effort + 1
            # Three steps double the work, which is quicker while the cap is far.
            effort += 3 if effort > 3 and attempt(effort).seconds < most_seconds / 2.5 else 1
        effort = next((e for e in range(least, effort) if attempt(e).error <= goal), effort)
        call, first, error = attempt(effort)
        if error > goal:
            parent.send((None, {"missed": error if math.isfinite(error) else "not finite"}))
            return
        parent.send(MOST_SECONDS)
        (again,) = best_seconds(min(200, int(2 / first)), call)
        parent.send((goal, {"seconds": min(first, again), "error": error}))


def _contend(heat: Heat, parent: Connection) -> None:
    try:
        _climb(heat, parent)
    except (MemoryError, RuntimeError) as error:
        # An allocation far past the cap is refused before the parent can see it.
        if not isinstance(error, MemoryError) and "memory" not in str(error).lower():
            raise
        parent.send((None, {"over_megabytes": MOST_MEGABYTES}))


def _peak_megabytes(process: int | None) -> float:
    try:
        status = Path(f"/proc/{process}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return 0  # it has ended
    found = re.search(r"VmHWM:\s*(\d+)", status)
    return int(found[1]) * 1024 / 1e6 if found else 0


def _run(heat: Heat) -> dict[float, dict[str, Any]]:
    """A cell for each goal. One that was not reached says why."""
    # KeOps saves its cache at exit, which a forked process skips.
    fresh = "pykeops" in WAYS[heat.way].modules
    context: Any = multiprocessing.get_context("spawn" if fresh else "forkserver")
    context.set_forkserver_preload([__name__, *SLOW_IMPORTS])
    here, there = context.Pipe(duplex=False)
    child = context.Process(target=_contend, args=(heat, there))
    child.start()
    there.close()
    cells: dict[float, dict[str, Any]] = {}
    deadline = time.monotonic() + SECONDS_TO_PREPARE
    stopped: dict[str, Any] = {}
    gave_up = False
    while not stopped and len(cells) < len(GOALS):
        if _peak_megabytes(child.pid) > MOST_MEGABYTES:
            stopped = {"over_megabytes": MOST_MEGABYTES}
        elif time.monotonic() > deadline:
            stopped = {"over_seconds": heat.most_seconds}
        elif here.poll(0.1):
            try:
                message = here.recv()
            except EOFError:
                stopped = {"failed": True}
                continue
            if not isinstance(message, tuple):
                deadline = time.monotonic() + message
            elif message[0] is None:
                stopped, gave_up = message[1], True
            else:
                cells[message[0]] = message[1]
    if gave_up or not stopped:
        # KeOps rewrites its cache at exit, and a kill would leave it empty.
        child.join(SECONDS_TO_PREPARE)
    child.kill()
    child.join()
    return {goal: cells.get(goal, stopped) for goal in GOALS}


def race(problem: Problem) -> list[dict[str, Any]]:
    """A way whose libraries are not installed is left out.

    Only the products are plotted, so elsewhere a peer is stopped once it cannot be the best.
    """
    device = "cuda" if sower.cuda_device_count() > 0 else "cpu"
    most_seconds = float(MOST_SECONDS)
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        penalties = problem.write(Path(scratch))
        task = _read_task(penalties, Path(scratch), device)
        for name, way in WAYS.items():
            if not (all(map(importlib.util.find_spec, way.modules)) and way.applies(task)):
                continue
            cells = _run(Heat(name, penalties, Path(scratch), device, most_seconds))
            about = {"way": name, "library": way.library, "device": device}
            found += [about | {"goal": goal} | cell for goal, cell in cells.items()]
            if "sower" not in way.modules and isinstance(problem, AtDefaults):
                seconds = cells[GOALS[-1]].get("seconds", math.inf)
                most_seconds = min(most_seconds, 2 * seconds + SECONDS_OF_GRACE)
    return found


def failures(results: dict[str, Any]) -> list[str]:
    races = {name: cells for name, cells in results.items() if name.startswith("race/")}
    found = (
        f"{c['way']} in {name}" for name, cells in races.items() for c in cells if "failed" in c
    )
    return sorted(set(found))
