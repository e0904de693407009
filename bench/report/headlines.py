"""The README's few lines on speed."""

import re
from collections.abc import Iterable, Iterator

from bench.report import races
from bench.report.cells import number
from bench.report.operators import CLOUDS
from bench.report.page import machine_in_words, wrapped
from bench.report.results import Results


def _span(values: Iterable[float]) -> str:
    ordered = sorted(values)
    least, most = number(ordered[0]), number(ordered[-1])
    return least if least == most else f"{least} to {most}"


def _lines(run: Results) -> Iterator[str]:
    if blurred := [f for (f,) in run.matching(r"sgd_million_points/d\d+/cpu")]:
        yield (
            "On blurred problems of a million points a side, the paper's stochastic solver reaches"
            f" an error of 1e-4 in {_span(f['seconds'] for f in blurred)} s: a projected"
            f" {_span(f['projected_speedup'] for f in blurred)} times faster than our own dense"
            " Sinkhorn."
        )
    raced = (races.lead(cells, races.GOAL) for cells, _ in run.matching(races.AT_DEFAULTS))
    if leads := list(filter(None, raced)):
        yield (
            f"At the default `epsilon`, over {len(leads)} races to an error of 1e-4, sower has"
            f" {_span(leads)} times the speed of the best peer, of POT, OTT-JAX and, for"
            " transport, GeomLoss."
        )
    if million := run.figures.get("proven_million"):
        yield (
            "In three dimensions, at the default `epsilon`, a million points a side are proven to"
            f" 1e-8 in {_span(million[f'{cloud}_seconds'] for cloud in CLOUDS)} s, and"
            f" {_span(million[f'{cloud}_bytes_a_point'] for cloud in CLOUDS)} bytes a point."
        )
    if ratios := [f["speedup"] for (f,) in run.matching("mixsqp/.*") if "speedup" in f]:
        yield f"A deconvolution from a matrix has {_span(ratios)} times the speed of mixsqp."


def with_headlines(readme: str, run: Results) -> str:
    """Replaces the section on speed."""
    opening = (
        f"On {machine_in_words(run)}, at equal true error. [Benchmarks](docs/benchmarks.md) has"
        " every figure of the run, with the targets that were missed."
    )
    lines = "\n".join(wrapped(f"- {line}", "  ") for line in _lines(run))
    section = f"## Speed\n\n{wrapped(opening)}\n\n{lines}\n\n"
    return re.sub(r"(?ms)^## Speed\n.*?(?=^## )", lambda _: section, readme)
