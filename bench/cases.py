"""Every benchmark by its name, in the order in which they run."""

import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench import auto_choice, cliffs, operators, plan_calls, ranks, sgd_at_defaults, small_solves
from bench.honesty.run import honesty_of_every_number
from bench.peers import (
    against_mixsqp,
    against_pandas,
    against_pot,
    batches,
    race,
    real_files,
    semi_discrete,
    training,
    unbalanced,
)
from bench.programs import BUILD
from bench.timing import Figures

Cases = dict[str, Callable[[], Any]]

MADE_UP = (
    against_pot.estimator,
    against_pot.python_calls,
    small_solves.small_solves,
    plan_calls.plan_calls,
    operators.proven_million,
    operators.two_million,
    operators.transport_growth,
    operators.many_dimensions,
    operators.minibatch,
    operators.plan_product,
    auto_choice.auto_on_clouds,
    against_pot.barycenter,
    against_pandas.tables,
    ranks.ranks,
)
REAL = (
    real_files.galaxies,
    real_files.cities,
    real_files.cytometry,
    sgd_at_defaults.sgd_on_t_cells,
)
MODULES = (sgd_at_defaults, unbalanced, batches, semi_discrete, training, against_mixsqp, cliffs)

#: A run that is short of time should still cover every subject, with the cases that we lose.
#: So these come first, and the rest follow.
FIRST = (
    r"sgd_(million_points|at_defaults|on_t_cells)",
    r"race/estimate/2\^(10/d3|10/d64|14/d64)/default",
    r"race/estimate/2\^12/d(3/clusters|64/)|race/estimate/blood_cells",
    r"race/transport/2\^12/d3/clusters",
    r"proven_million|many_dimensions|minibatch|plan_|transport_growth",
    r"softmin|sgd_steps|crossed_draws|heavy_point|grid/|small_|ranks",
    r"estimator|python_calls|barycenter|deconvolution|tables|galaxies|cities|cytometry",
    r"time_to_error/2\^(1[0246]|20)/d(3|8|64)/ratio2/",
    r"batch/d2/|semi_discrete/default|training/256/d3|unbalanced/.*/clusters",
    r"mixsqp/.*/10000x|conic|cliffs/(size/(matrix|sigmas?|poisson|d10)|steps/dimension)$",
    r"million_points/d(3|8|64)/",
    r"race/estimate/2\^(7/d3|13/d3)/default|race/estimate/2\^12/",
    r"honesty_of_every_number",
    r"batch|semi_discrete|cliffs|two_million|time_to_error|skipping|growth",
)


def _in_scratch(case: Callable[[Path], Figures]) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        return case(Path(scratch))


def _counters(program: list[str], name: str) -> Figures:
    with tempfile.NamedTemporaryFile("r") as file:
        only = "--benchmark_filter=^" + name.replace("^", r"\^") + "$"
        command = [*program, only, f"--benchmark_out={file.name}"]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
        (case,) = json.load(file)["benchmarks"]
    if "error_message" in case:
        raise RuntimeError(case["error_message"])
    own = ("real_time", "cpu_time")
    return {key: value for key, value in case.items() if type(value) is float and key not in own}


def _compiled(quick: bool) -> Cases:
    program = [str(BUILD / "bench/sower_bench"), *["--quick"] * quick]
    names = subprocess.check_output([*program, "--benchmark_list_tests"], text=True).split()
    return {name.removesuffix("/iterations:1"): partial(_counters, program, name) for name in names}


def _place(name: str) -> int:
    return next((k for k, first in enumerate(FIRST) if re.match(first, name)), len(FIRST))


def every_case(quick: bool, data: Path | None) -> Cases:
    problems = race.QUICK_PROBLEMS if quick else race.PROBLEMS
    if data:
        problems += race.real_problems(data)
    cases = _compiled(quick)
    cases |= {f"race/{problem.name}": partial(race.race, problem) for problem in problems}
    if not quick:
        cases |= {case.__name__: partial(_in_scratch, case) for case in MADE_UP}
        for module in MODULES:
            cases |= module.CASES
        cases[honesty_of_every_number.__name__] = honesty_of_every_number
    if data:
        cases |= {case.__name__: partial(case, data) for case in REAL}
    return {name: cases[name] for name in sorted(cases, key=_place)}
