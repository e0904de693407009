"""Solves the problems, scores them, and counts."""

import math
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import sower
from bench.honesty import cache, dense, score, score_plan
from bench.honesty.calls import call
from bench.honesty.problems import KINDS, LARGE_EVERY, Problem, generate
from bench.honesty.solved import Check, Solved
from bench.timing import Figures

COUNT = 1200
CONVERGED_SHARE = 0.99


@dataclass
class Outcome:
    problem: Problem
    status: str
    """The result's, or what was raised."""
    sweeps: int = 0
    seconds: float = 0
    residual: float = 0
    """The dense answer's. Unless that is verified, nothing is scored."""
    checks: list[Check] = field(default_factory=list)

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if check.times > 1]

    @property
    def verified(self) -> bool:
        return bool(self.residual <= dense.VERIFIED)

    def complaints(self) -> list[str]:
        found = [] if self.status == "converged" else [f"not converged: {self.status}"]
        if not self.verified:
            found.append(f"no dense answer: its residual is {self.residual:.2g}")
        found += [
            f"{'false converged, ' * check.of_status}{check.number}: {check.times:.3g} times "
            f"its allowance of {check.allowance:.2g}"
            for check in self.failed
        ]
        return [f"seed {self.problem.seed} ({self.problem.description}): {text}" for text in found]


def _beside_answer(problem: Problem, result: Any, folder: Path | None) -> Solved:
    if problem.own_support:
        problem = problem.on_support(result.support)
    factors = problem.dense(result.epsilon, result.eta)
    answers = [cache.answer(problem.seed, factor, folder) for factor in factors]
    return Solved(problem, result, factors, dense.product(answers))


def _beyond_report(solved: Solved) -> Iterator[Check]:
    problem = solved.problem
    if problem.kind == "deconvolve":
        yield from score_plan.posterior(solved)
    # At eta = 0 the weights, and so the plan, need not be unique.
    if solved.eta == 0:
        return
    plans = [score_plan.PlanOf(solved, k) for k in range(len(solved.theta))]
    one = plans[problem.seed % len(plans)]
    if problem.kind == "stream":
        yield from one.barycentric_map()
        return
    for plan in plans:
        yield from plan.potentials()
    calls: list[Callable[[], Iterator[Check]]] = [partial(score.parts, solved)]
    calls += [one.products, one.transposed_products, one.top]
    if problem.kind != "deconvolve":
        calls.append(partial(score_plan.gradients, solved, plans))
    if problem.matrix is None:
        calls.append(one.barycentric_map)
    if problem.kind == "mixture":
        calls.append(one.memberships)
    # On a large problem each call may cost more than the solve, so the problems take turns.
    for checks in [calls[problem.seed // LARGE_EVERY % len(calls)]] if problem.large else calls:
        yield from checks()


def judge(problem: Problem, result: Any, folder: Path | None = None) -> Outcome:
    first = list(score.default_epsilon(problem, result))
    if any(check.times > 1 for check in first):
        return Outcome(problem, result.status, checks=first)
    pairs = [(problem, result)]
    if problem.kind == "divergence":
        pairs = [
            (problem, result.across),
            (problem.within("source"), result.within_source),
            (problem.within("target"), result.within_target),
        ]
    terms = [_beside_answer(*pair, folder) for pair in pairs]
    short = [term.result.status for term in terms if not term.result.converged]
    outcome = Outcome(problem, "converged" if result.converged else [*short, "short"][0])
    outcome.checks += first
    outcome.sweeps = max(term.result.iterations for term in terms)
    outcome.residual = float(np.max([term.answer.residual for term in terms]))
    if not outcome.verified:
        return outcome
    by_default = "tolerance" not in problem.keywords
    for term in terms:
        outcome.checks += score.report(term, promises_objective=by_default)
    if problem.kind == "divergence":
        outcome.checks += score.divergence(result, terms, promises_value=by_default)
    try:
        outcome.checks += _beyond_report(terms[0])
    except (ValueError, RuntimeError) as refusal:
        outcome.checks.append(Check(f"a call that raised {refusal!r}", 1, 0))
    return outcome


def attempt(problem: Problem, folder: Path | None = None) -> Outcome:
    start = time.process_time()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", sower.SowerWarning)
            result = call(problem)
    except (ValueError, RuntimeError) as refusal:
        return Outcome(problem, repr(refusal))
    seconds = time.process_time() - start
    outcome = judge(problem, result, folder)
    outcome.seconds = seconds
    return outcome


def run(seeds: Iterable[int], kind: str | None = None, folder: Path | None = None) -> list[Outcome]:
    """Prints each failure as it is found."""
    outcomes = []
    for problem in map(generate, seeds):
        if kind in (None, problem.kind):
            outcomes.append(attempt(problem, folder))
            for line in outcomes[-1].complaints():
                print(line, flush=True)
    return outcomes


def tally(outcomes: list[Outcome]) -> Figures:
    sweeps, seconds = [o.sweeps for o in outcomes], [o.seconds for o in outcomes]
    return {
        "problems": len(outcomes),
        "converged": sum(o.status == "converged" for o in outcomes),
        "false_converged": sum(any(c.of_status for c in o.failed) for o in outcomes),
        "missed": sum(any(not c.of_status for c in o.failed) for o in outcomes),
        "unverified": sum(not o.verified for o in outcomes),
        "median_sweeps": median(sweeps),
        "most_sweeps": max(sweeps),
        "median_seconds": median(seconds),
        "most_seconds": max(seconds),
    }


def meets_targets(counts: Figures) -> bool:
    wrong = counts["false_converged"] + counts["missed"] + counts["unverified"]
    return wrong == 0 and counts["converged"] >= CONVERGED_SHARE * counts["problems"]


def by_kind(outcomes: list[Outcome]) -> dict[str, Figures]:
    groups = {kind: [o for o in outcomes if o.problem.kind == kind] for kind in KINDS}
    groups |= {"large": [o for o in outcomes if o.problem.large], "all": outcomes}
    return {name: tally(group) for name, group in groups.items() if group}


def by_number(outcomes: list[Outcome]) -> dict[str, Figures]:
    groups: dict[str, list[Check]] = {}
    for outcome in outcomes:
        for check in outcome.checks:
            groups.setdefault(check.number, []).append(check)
    return {
        number: {
            "checks": len(checks),
            "failed": sum(check.times > 1 for check in checks),
            "unbounded": sum(math.isinf(check.allowance) for check in checks),
            "worst_times": max(check.times for check in checks),
        }
        for number, checks in groups.items()
    }


def honesty_of_every_number() -> Figures:
    outcomes = run(range(COUNT))
    rows = by_kind(outcomes) | by_number(outcomes)
    return {f"{name}/{key}": value for name, row in rows.items() for key, value in row.items()}
