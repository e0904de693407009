"""The tables of maximum likelihood."""

from collections.abc import Iterator
from typing import Any

from bench.report.cells import Row, at_least, at_most, number, seconds
from bench.report.results import Results
from bench.timing import Figures

MILLION = "10^4, 10^5, 10^6"
#: By the ladders' names: the noise, and the numbers of observations.
SIZES = {
    "matrix": ("a matrix of 100 columns", MILLION),
    "sigma": ("one sigma", MILLION),
    "sigmas": ("a sigma a row", MILLION),
    "poisson": ("Poisson", MILLION),
    "exposures": ("an exposure a row", MILLION),
    "binomial": ("binomial", MILLION),
    "plane": ("a covariance a row, d = 2", "10^3, 10^4, 10^5"),
    "d10": ("one sigma, d = 10", "300, 3,000"),
}
STEPS = {
    "size": "1.3 times the observations, from 3,000 to 32,000",
    "sigma": "0.8 times sigma, six times, at d = 2",
    "exposure": "twice the exposure, seven times",
    "kind": "one sigma, one an entry, a covariance a row, at d = 2",
    "dimension": "one more dimension, from 1 to 10, at 1,000 observations",
}


def _mixsqp(f: Figures, kind: str, count: str, width: str) -> Iterator[Row]:
    problem = f"{int(count):,} x {width}, {kind}"
    if "speedup" in f:
        times = seconds(f["seconds"]), seconds(f["peer_seconds"])
        yield (problem, *times, at_least(f["speedup"], 5), number(f["log_likelihood_above_peer"]))
    elif "peer_failed" in f:
        yield problem, seconds(f["tight_seconds"]), "failed", "", ""
    else:
        times = seconds(f["tight_seconds"]), f"over {seconds(f['peer_seconds'])}"
        yield (problem, *times, f"over {at_least(f['speedup_at_least'], 5)}", "")


def _size(f: dict[str, Any], name: str, grid: str | None) -> Iterator[Row]:
    noise, counts = SIZES[name]
    yield (
        noise,
        "given" if grid or name == "matrix" else "found",
        counts,
        ", ".join(map(number, f["seconds"])),
        at_most(f["largest_step"], 12),
        number(f["megabytes"][-1]),
        "yes" if all(f["proven"]) else "no",
    )


def _steps(f: dict[str, Any], name: str) -> Iterator[Row]:
    span = f"{number(min(f['seconds']))} to {number(max(f['seconds']))}"
    yield STEPS[name], span, at_most(f["largest_step"], 3)


def deconvolution(run: Results) -> list[str]:
    return [
        run.table(
            "From a matrix of likelihoods, to the gap at which mixsqp stops.",
            "Matrix | sower | mixsqp | Speed-up (≥ 5)"
            " | Our lead in log-likelihood, at a gap of 1e-8",
            {r"mixsqp/(\w+)/(\d+)x(\d+)": _mixsqp},
        ),
        run.table(
            "Against Clarabel, a conic solver, on 2,000 x 100.",
            "Matrix | Our lead in log-likelihood",
            {r"conic/(\w+)": lambda f, kind: [(kind, number(f["above_conic"]))]},
        ),
        run.table(
            "Ten times the observations, at the default tolerance.",
            "Noise | Support | Observations | Seconds | Largest step (≤ 12) | MB at the last"
            " | All proven",
            {r"cliffs/size/(\w+)(/grid)?": _size},
        ),
        run.table(
            "Small changes to the problem, with found atoms.",
            "Steps | Seconds | Largest step (≤ 3)",
            {r"cliffs/steps/(\w+)": _steps},
        ),
    ]
