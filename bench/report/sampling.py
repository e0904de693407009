"""The tables that set sower's methods beside each other."""

from collections.abc import Iterator
from typing import Any

from bench.report.cells import PROJECTED, Row, at_least, at_most, missed, number, seconds
from bench.report.results import Results
from bench.timing import Figures

METHODS = ("sgd", "sinkhorn", "multiscale")
GOALS = ("1e-2", "1e-4", "1e-6")
AUTO_TARGET = 1.25
#: The speed-up over dense Sinkhorn, by dimension, on any device.
SGD_TARGETS = {"3": 30, "8": 80, "64": 80}


def _blurred(f: Figures, dimension: str) -> Iterator[Row]:
    target = SGD_TARGETS[dimension]
    yield (
        dimension,
        seconds(f["seconds"]),
        seconds(f["projected_dense_seconds"]) + PROJECTED,
        at_least(f["projected_speedup"], target, PROJECTED),
        str(target),
        seconds(f["seconds_at_tolerance"]),
        at_least(f["projected_speedup_at_tolerance"], target, PROJECTED),
        at_least(f["share_of_dense_rate"], 0.4),
        at_most(f["bytes_a_point"], 200),
    )


def _compared(f: dict[str, Any], problem: str) -> Iterator[Row]:
    def cell(method: str) -> str:
        if (time := f[f"{method}/seconds_to_tolerance"]) is None:
            return f"at {number(f[f'{method}/true_error'])} after {seconds(f[f'{method}/seconds'])}"
        return seconds(time) + PROJECTED * bool(f[f"{method}/projected"])

    ours, theirs = (f[f"{method}/seconds_to_tolerance"] for method in METHODS[:2])
    lead = missed("none") if ours is None else "unknown"
    if ours and theirs:
        lead = at_least(
            theirs / ours, 1, PROJECTED * (f["sgd/projected"] or f["sinkhorn/projected"])
        )
    yield (problem, number(f["sgd/epsilon"]), *map(cell, METHODS), lead)


def sgd_against_sinkhorn(run: Results) -> list[str]:
    return [
        run.table(
            "A million points a side, to a true error of 1e-4, on blurred problems that suit"
            " sampling. `sgd`'s own\nestimate is cautious, so it says `converged` later.",
            "d | `sgd` | Dense Sinkhorn | Speed-up | Target | Until `converged` | Speed-up then"
            " | Share of the dense pair rate (≥ 0.4) | Bytes a point (≤ 200)",
            {r"sgd_million_points/d(\d+)/cpu": _blurred},
        ),
        run.table(
            "The same error at the default `epsilon`, and on real data. Here Sinkhorn has its"
            " [operators](operators.md).",
            "Problem | `epsilon` | `sgd` | `sinkhorn` | `multiscale` | `sgd` over Sinkhorn (≥ 1)",
            {
                r"sgd_at_defaults/d(\d+)": lambda f, d: _compared(f, f"2^20 points, d = {d}"),
                "sgd_on_t_cells": lambda f: _compared(f, "T cells, 31,342 x 21,900, d = 7"),
            },
        ),
    ]


def _times_to_errors(f: Figures, problem: str) -> Iterator[Row]:
    def cell(method: str) -> str:
        times = (f.get(f"{method}/{goal}/seconds") for goal in GOALS)
        return " / ".join(number(time) if time else "capped" for time in times)

    sizes = (f.get(f"{method}/1e-4/megabytes") for method in METHODS)
    yield (problem, *map(cell, METHODS), " / ".join(number(s) if s else "capped" for s in sizes))


def _multiscale(f: Figures, dimension: str) -> Iterator[Row]:
    target = 200 if dimension == "3" else 40
    yield (
        dimension,
        seconds(f["seconds"]),
        seconds(f["projected_dense_seconds"]) + PROJECTED,
        seconds(f["projected_skipping_seconds"]) + PROJECTED,
        at_least(f["projected_speedup"], target, PROJECTED),
        str(target),
    )


def _auto_on_clouds(f: Figures) -> Iterator[Row]:
    within = f"{f['within_target']:.0f} of {f['cells']:.0f} cells meet the target"
    yield f"clouds, from the default `epsilon` down: {within}", at_most(f["worst"], AUTO_TARGET)


def _audit(f: Figures, method: str) -> Iterator[Row]:
    for goal in ("0.01", "0.001"):
        share = f"{100 * f[f'early_at_{goal}']:.0f}%"
        yield f"`{method}`", goal, share, at_most(f[f"worst_at_{goal}"], 3)


def which_method(run: Results) -> list[str]:
    return [
        run.table(
            f"Seconds to a true error of {' / '.join(GOALS)}, on made problems.",
            "Problem | `sgd` | `sinkhorn` | `multiscale` | MB of each at 1e-4",
            {
                r"time_to_error/(2\^\d+)/d(\d+)/ratio(.*)/cpu": lambda f, size, d, ratio: (
                    _times_to_errors(f, f"{size} points, d = {d}, `eta` = {ratio} `epsilon`")
                ),
                "time_to_error/photographs/cpu": lambda f: _times_to_errors(f, "the photographs"),
            },
        ),
        run.table(
            "`multiscale` on a million points a side, to a true error of 1e-4.",
            "d | `multiscale` | Dense Sinkhorn | Sinkhorn with its operators | Speed-up over dense"
            " | Target",
            {r"million_points/d(\d+)/cpu": _multiscale},
        ),
        run.table(
            "`multiscale` on 2^23 points against 2^20, with d = 3.",
            "Time | Times the time (≤ 10) | Times the memory (≤ 10) | Bytes a point (≤ 200)",
            {
                "growth/cpu": lambda f: [
                    (
                        seconds(f["seconds"]),
                        at_most(f["time_ratio"], 10),
                        at_most(f["memory_ratio"], 10),
                        at_most(f["bytes_a_point"], 200),
                    )
                ]
            },
        ),
        run.table(
            "`auto` against the best of the three methods.",
            f"Problems | Worst ratio of times (≤ {AUTO_TARGET})",
            {
                r"auto/d(\d+)/cpu": lambda f, d: [
                    (f"made, d = {d}", at_most(max(f.values()), AUTO_TARGET))
                ],
                "auto_on_clouds": _auto_on_clouds,
            },
        ),
        run.table(
            "Estimated errors, on 210 awkward problems of 12,000 points.",
            "Method | Tolerance | Converged on an estimate | Worst true error, in tolerances (≤ 3)",
            {
                "sgd_honesty/cpu": lambda f: _audit(f, "sgd"),
                "honesty/cpu": lambda f: _audit(f, "multiscale"),
            },
        ),
    ]
