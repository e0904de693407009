"""The tables that set sower beside its peers, at one true error."""

import re
from collections.abc import Iterator
from typing import Any

from bench.report.cells import Row, at_least, missed, number, seconds
from bench.report.results import Results
from bench.timing import Figures

Cells = list[dict[str, Any]]

PEERS = ("POT", "OTT-JAX", "GeomLoss", "FlashSinkhorn")
GOAL, LOOSE_GOAL = 1e-4, 1e-2
AT_DEFAULTS = r"race/(\w+/(?:2\^\d+/d\d+/)?[a-z_]+)"
BLURRED = r"race/(\w+/2\^\d+/d\d+)"
#: Their words, and their points a side.
REAL = {"blood_cells": ("blood cells, d = 50", 350), "t_cells": ("T cells, d = 7", 31342)}


def describe(name: str) -> tuple[str, int]:
    """A race's problem in words, and its size."""
    task, *parts = name.split("/")
    if parts[0] in REAL:
        words, points = REAL[parts[0]]
        return f"{task}, {words}", points
    size, dimension, cloud = (*parts, "default")[:3]
    cloud = {"default": "made", "gaussians": "Gaussians"}.get(cloud, cloud)
    return f"{task}, {cloud}, d = {dimension[1:]}", 2 ** int(size[2:])


def _of(cells: Cells, goal: float, *libraries: str) -> Cells:
    return [cell for cell in cells if cell["library"] in libraries and cell["goal"] == goal]


def best_seconds(cells: Cells, goal: float, *libraries: str) -> float | None:
    times = [cell["seconds"] for cell in _of(cells, goal, *libraries) if "seconds" in cell]
    return min(times, default=None)


def cap(cells: Cells, library: str) -> float | None:
    """The shortest time after which one of its ways was stopped."""
    own = _of(cells, GOAL, library)
    return min((cell["over_seconds"] for cell in own if "over_seconds" in cell), default=None)


def lead(cells: Cells, goal: float, others: tuple[str, ...] = PEERS) -> float | None:
    ours, theirs = best_seconds(cells, goal, "sower"), best_seconds(cells, goal, *others)
    return theirs / ours if ours and theirs else None


def _time(cells: Cells, library: str) -> str:
    own = _of(cells, GOAL, library)
    if time := best_seconds(cells, GOAL, library):
        return seconds(time)
    if any("failed" in cell for cell in own):
        return "failed"
    if stopped := cap(cells, library):
        return f"over {seconds(stopped)}"
    if any("missed" in cell for cell in own):
        return "not reached"
    return "out of memory" if own else ""


def _lead(cells: Cells, goal: float, target: float) -> str:
    if ratio := lead(cells, goal):
        return at_least(ratio, target)
    return "no peer gets there" if best_seconds(cells, goal, "sower") else missed("not reached")


def _over_subsampling(cells: Cells) -> str:
    ratios = (lead(cells, goal, ("subsampling",)) for goal in (GOAL, LOOSE_GOAL))
    return " / ".join(number(ratio) if ratio else "unknown" for ratio in ratios)


def _race_table(run: Results, caption: str, pattern: str) -> str:
    raced = {cell["library"] for cells, _ in run.matching(pattern) for cell in cells}
    libraries = ["sower", *(peer for peer in PEERS if peer in raced)]

    def row(cells: Cells, name: str) -> Iterator[Row]:
        words, points = describe(name)
        target = 10 if points >= 10**4 else 1
        times = (_time(cells, library) for library in libraries)
        leads = _lead(cells, GOAL, target), str(target), _lead(cells, LOOSE_GOAL, 1)
        yield (words, f"{points:,}", *times, *leads, _over_subsampling(cells))

    header = [
        "Problem",
        "Points a side",
        *libraries,
        "Speed-up",
        "Target",
        "Speed-up at 1e-2 (≥ 1)",
    ]
    return run.table(
        caption, " | ".join([*header, "Over subsampling, at 1e-4 / 1e-2"]), {pattern: row}
    )


def at_the_default_epsilon(run: Results) -> list[str]:
    return [
        _race_table(
            run,
            "Each library's quickest way to a true error of 1e-4, with `epsilon` and `eta` left to"
            " sower. The speed-up is over\nthe best peer. Subsampling is sower on the smallest"
            " random part of the source that gets there, which no user knows.",
            AT_DEFAULTS,
        ),
        _race_table(
            run, "The same on the made problems with their own, larger `epsilon`.", BLURRED
        ),
    ]


def _ladder(f: Figures, problem: str, target: float) -> tuple[str, ...]:
    reached = {
        found[1]: time
        for key, time in f.items()
        if (found := re.fullmatch(r"((?:POT|OTT|Geom).*)/seconds", key))
    }
    ours = seconds(f["sower/seconds"]) if "sower/seconds" in f else missed("not reached")
    ratio = at_least(f["lead"], target)
    if not reached:
        return problem, ours, "none gets there", f"over {ratio}"
    best = min(reached, key=reached.__getitem__)
    return problem, ours, f"{seconds(reached[best])}: {best.replace('_', ' ')}", ratio


def _epsilon(name: str) -> str:
    return "the default `epsilon`" if name == "default" else f"`epsilon` {name}"


def other_problems(run: Results) -> list[str]:
    return [
        run.table(
            "Unbalanced transport of 10^4 points a side, to a KL of 1e-6.",
            "Cloud | sower | Best peer | Speed-up (≥ 10)",
            {r"unbalanced/\d+/d(\d+)/(\w+)": lambda f, d, c: [_ladder(f, f"{c}, d = {d}", 10)]},
        ),
        run.table(
            "A batch of 1,000 transports of 64 points, to a KL of 1e-6 in the worst.",
            "Problem | sower | Best peer | Speed-up (≥ 3) | Over a loop of single solves (≥ 2)",
            {
                r"batch/d(\d+)/(.*)": lambda f, d, name: [
                    (*_ladder(f, f"d = {d}, {_epsilon(name)}", 3), at_least(f["lead_over_loop"], 2))
                ]
            },
        ),
        run.table(
            "Semi-discrete transport from a sampler to 2,000 points, with d = 16, to a KL of 3e-3.",
            "Problem | sower | Best peer | Speed-up (≥ 5) | With no tolerance set",
            {
                r"semi_discrete/(.*)": lambda f, name: [
                    (
                        *_ladder(f, _epsilon(name), 5),
                        f"{number(f['default/error'])} in {seconds(f['default/seconds'])}",
                    )
                ]
            },
        ),
        run.table(
            "One training step on the divergence in torch, with gradients right to 1%.",
            "Points a side | sower | Best peer | Speed-up (≥ 1) | At the default tolerance"
            " | The same with `reuse=False`",
            {
                r"training/(\d+)/d(\d+)": lambda f, count, d: [
                    (
                        *_ladder(f, f"{int(count):,}, d = {d}", 1),
                        seconds(f["default/seconds"]),
                        seconds(f["default_without_reuse/seconds"]),
                    )
                ]
            },
        ),
    ]
