"""The tables of the gridded, sparse and stored operators, and of the plan's calls."""

from collections.abc import Iterator

from bench.report.cells import PROJECTED, Row, at_least, at_most, number, seconds
from bench.report.results import Results
from bench.timing import Figures

CLOUDS = {"gaussians": "Gaussians", "clusters": "clusters", "manifold": "manifold"}
#: Third-party notes give this for FlashSinkhorn on an A100.
TWO_MILLION_TARGET = 15.4


def _proven_million(f: Figures) -> Iterator[Row]:
    yield (
        "cubes",
        "2^20",
        "0.01",
        seconds(f["cubes_seconds"]),
        at_least(f["cubes_projected_speedup"], 400, PROJECTED),
        at_most(f["cubes_bytes_a_point"], 300),
    )
    others = {name: (words, "2^20", "the default") for name, words in CLOUDS.items()}
    for name, problem in (others | {"sharp_gaussians": ("Gaussians", "2^18", "0.01")}).items():
        lead = number(f[f"{name}_projected_speedup"]) + PROJECTED
        yield (*problem, seconds(f[f"{name}_seconds"]), lead, number(f[f"{name}_bytes_a_point"]))


def _two_million(f: Figures) -> Iterator[Row]:
    for task in ("estimate", "transport"):
        times = (f[f"{task}_seconds"], f[f"{task}_proven_seconds"])
        yield (task, *(at_most(time, TWO_MILLION_TARGET, " s") for time in times))


def _growth(f: Figures) -> Iterator[Row]:
    for name, words in ({"cubes": "cubes"} | CLOUDS).items():
        ratios = (at_most(f[f"{name}_{what}_ratio"], 12) for what in ("time", "memory"))
        yield (words, seconds(f[f"{name}_seconds"]), *ratios)


def three_dimensions(run: Results) -> list[str]:
    return [
        run.table(
            "The estimator, proven to 1e-8. The targets are for the first row.",
            "Cloud | Points a side | `epsilon` | Time | Over dense Sinkhorn (≥ 400)"
            " | Bytes a point (≤ 300)",
            {"proven_million": _proven_million},
        ),
        run.table(
            "Transport of 10^6 points against 10^5, with every default.",
            "Cloud | Time | Times the time (≤ 12) | Times the memory (≤ 12)",
            {"transport_growth": _growth},
        ),
        run.table(
            f"Cubes of 2^21 points at `epsilon` 1e-3, to 1e-4. The target is"
            f" {TWO_MILLION_TARGET} s.",
            "Task | Estimated | Proven",
            {"two_million": _two_million},
        ),
    ]


def _in_products(f: Figures) -> Iterator[Row]:
    for count, dimension, targets in (("20,000", 64, (5, 10)), ("4,096", 512, (3, 3))):
        for name, words in CLOUDS.items():
            key = f"{name}_d{dimension}"
            yield (
                f"{words}, {count} points, d = {dimension}",
                seconds(f[f"{key}_product_seconds"]),
                at_most(f[f"{key}_estimate"], targets[0]),
                at_most(f[f"{key}_transport"], targets[1]),
                f"{targets[0]}, {targets[1]}",
            )


def many_dimensions(run: Results) -> list[str]:
    return [
        run.table(
            "A solve at the default `epsilon`, proven to 1e-6. The unit is one matrix product of"
            " the two clouds, in floats.",
            "Cloud | One product | The estimator | Transport | Targets",
            {"many_dimensions": _in_products},
        ),
        run.table(
            "A minibatch: proven transport of 256 x 256 points, with d = 784 and `epsilon` 0.1.",
            "Cloud | Time | Over the time of POT's exact solver (≤ 2)",
            {
                "minibatch": lambda f: [
                    (words, seconds(f[f"{name}_seconds"]), at_most(f[f"{name}_over_emd"], 2))
                    for name, words in CLOUDS.items()
                ]
            },
        ),
    ]


def _plan_calls(f: Figures) -> Iterator[Row]:
    for key in f:
        if (name := key.removesuffix("_product_seconds")) != key:
            points, cost = name.split("_")
            calls = (number(f[f"{name}_{call}"]) for call in ("top", "above", "partners"))
            words = "a matrix" if cost == "matrix" else f"d = {cost[1:]}"
            yield (words, f"{int(points):,}", seconds(f[key]), *calls)


def using_the_plan(run: Results) -> list[str]:
    return [
        run.table(
            "Reading ten entries a row. The unit is one exact product of the plan with a vector.",
            "Cost | Points a side | One product | `top` | `above` | `partners`",
            {"plan_calls": _plan_calls},
        ),
        run.table(
            "`plan @ V` with 20 columns, on 16,000 Gaussian points.",
            "d | Time | Over one column (≤ 2)",
            {
                "plan_product": lambda f: [
                    (str(d), seconds(f[f"d{d}_seconds"]), at_most(f[f"d{d}_over_one"], 2))
                    for d in (3, 8, 64)
                ]
            },
        ),
    ]
