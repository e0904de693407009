"""The page's text. It says what each table is; every figure in it comes from the results."""

import re
import textwrap
from collections.abc import Callable

from bench.report import deconvolution, operators, races, sampling, single_figures
from bench.report.cells import PROJECTED, table
from bench.report.results import Results

WIDTH = 120
#: The plots' folder, from the page's.
IMAGES = "images/benchmarks"

SECTIONS: dict[str, Callable[[Results], list[str]]] = {
    "sgd against Sinkhorn": sampling.sgd_against_sinkhorn,
    "Races at the default epsilon": races.at_the_default_epsilon,
    "Three dimensions": operators.three_dimensions,
    "Many dimensions": operators.many_dimensions,
    "Which method": sampling.which_method,
    "Unbalanced, batches, streams and training": races.other_problems,
    "Deconvolution": deconvolution.deconvolution,
    "Whole jobs": single_figures.whole_jobs,
    "Using the plan": operators.using_the_plan,
    "Kernels and MPI": single_figures.kernels,
    "GPU": single_figures.gpu,
}
#: Each plot's section, and its description.
PLOTS = {
    "sgd": ("sgd against Sinkhorn", "Seconds of sgd and of Sinkhorn to a true error of 1e-4"),
    "races": ("Races at the default epsilon", "Each library's seconds to a true error of 1e-4"),
    "peers": ("Races at the default epsilon", "Seconds against size, on the made problems"),
    "time_to_error_cpu": ("Which method", "Seconds to each error, by size, dimension and eta"),
    "error_against_time_cpu": ("Which method", "Each method's true error as it falls"),
    "time_to_error_cuda": ("GPU", "Seconds to each error, by size, dimension and eta"),
    "error_against_time_cuda": ("GPU", "Each method's true error as it falls"),
}


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def machine_in_words(run: Results) -> str:
    machine = run.machine
    return f"{machine['cores']} cores of an {machine['cpu']} with {machine['simd']}"


def _opening(run: Results) -> list[str]:
    machine = run.machine
    device = "**Nothing here has run on a GPU.**"
    if machine["gpus"]:
        device = f"The races and the last section ran on a GPU: {', '.join(machine['gpus'])}."
    return [
        "# Benchmarks",
        "<!-- `python -m bench.report` writes this page from bench/results.json. -->",
        wrapped(
            f"Every figure is from one run, of {run.minutes:.0f} minutes on {run.date}, on"
            f" {machine_in_words(run)}. {device} [The methods](benchmark-methods.md) say how each"
            " is measured, and why we miss where we do."
        ),
        f"- **Bold** is a missed target. A target stands in its column's heading, or beside it.\n"
        f"- {PROJECTED} is projected from a shorter run, not measured to the end.\n"
        "- Times on a shared machine vary from run to run, so trust large ratios only.",
    ]


def _closing(run: Results) -> list[str]:
    machine = run.machine
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    parts = [
        "## The run",
        wrapped(
            f"Commit {machine['commit']}; {machine['system']}; {machine['compiler']};"
            f" Python {machine['python']}; {versions}."
            " The raw figures are in [results.json](../bench/results.json)."
        ),
        table("Failed | With", ((f"`{name}`", f"`{why}`") for name, why in run.failed.items())),
    ]
    if run.not_run:
        names = ", ".join(f"`{name.removesuffix('/cpu')}`" for name in run.not_run)
        counts = (
            f"{len(run.not_run)} of the {len(run.not_run) + len(run.figures) + len(run.failed)}"
        )
        parts.append(wrapped(f"The run left out {counts} cases, so they have no figures: {names}."))
    return parts


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))


def write(run: Results, plots: list[str]) -> str:
    sections = {}
    for heading, tables_of in SECTIONS.items():
        own = [name for name, (where, _) in PLOTS.items() if where == heading and name in plots]
        pictures = [f"![{PLOTS[name][1]}]({IMAGES}/{name}.png)" for name in own]
        parts = [*pictures, *filter(None, tables_of(run))]
        sections[heading] = "\n\n".join(parts or ["None of these cases was in the run."])
    misses = (
        f"[{heading}](#{_anchor(heading)}) ({count})"
        for heading, text in sections.items()
        if (count := text.count("**") // 2)
    )
    parts = [
        *_opening(run),
        wrapped(f"Missed targets: {'; '.join(misses) or 'none'}."),
        *(f"## {heading}\n\n{text}" for heading, text in sections.items()),
        *_closing(run),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
