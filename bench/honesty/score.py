"""Scores the report: the status, the errors, and the objective with its parts."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import entr

from bench.honesty.costs import log
from bench.honesty.problems import Problem
from bench.honesty.solved import FACTOR_OF_AN_ESTIMATE, Check, Solved, kl, pinsker

# What `converged` promises when no tolerance is set.
OBJECTIVE_SHARE, DIVERGENCE_SHARE = 1e-3, 1e-2


def true_error(solved: Solved) -> float:
    result, answer = solved.result, solved.answer
    if result.error_kind == "kl_to_optimum":
        return kl(answer.weights, result.weights)
    if result.error_kind == "marginal_kl":
        return kl(solved.second_marginal(0), solved.prior)
    if result.error_kind == "objective_gap":
        return -mean_log_likelihood(solved) - answer.objective / solved.epsilon
    raise ValueError(f"no true error is known for {result.error_kind}")


def mean_log_likelihood(solved: Solved) -> float:
    """Of the returned weights, without the densities' constants."""
    return float(solved.masses[0] @ solved.kernels[0].log_times(log(solved.result.weights)))


def default_epsilon(problem: Problem, result: Any) -> Iterator[Check]:
    """The dense answer takes the result's epsilon, so it cannot show one that a mark has spoilt."""
    if problem.matrix is not None and "epsilon" not in problem.keywords:
        largest = problem.matrix[np.isfinite(problem.matrix)].max()
        yield Check("a matrix's default epsilon", result.epsilon, largest)


def report(solved: Solved, promises_objective: bool) -> Iterator[Check]:
    result, answer = solved.result, solved.answer
    error, miss = true_error(solved), abs(result.objective - answer.objective)
    yield Check("error", error, solved.error_allowance)
    yield Check("objective", miss, solved.objective_allowance)
    if not result.converged:
        return
    allowance = solved.factor * result.tolerance + solved.error_floor
    yield Check("error against tolerance", error, allowance, of_status=True)
    if promises_objective:
        allowance = solved.factor * OBJECTIVE_SHARE * abs(answer.objective) + solved.rounding
        yield Check("objective within 0.1%", miss, allowance, of_status=True)
    # A mixture has no proof among forbidden pairs, nor one that rounding always lets reach 1e-10.
    if solved.problem.matrix is not None and solved.problem.kind != "mixture":
        yield Check("a matrix's proof", float(not result.certified), 0, of_status=True)


def _entropy_change(distance: float, count: int) -> float:
    """Fannes and Audenaert's bound, for laws on `count` points within this total variation."""
    return float(distance * math.log(count) + entr(min(distance, 0.5)) + distance)


def parts(solved: Solved) -> Iterator[Check]:
    result, answer, prior = solved.result, solved.answer, solved.prior
    pairs = sum(map(len, solved.masses)) * solved.answer.log_columns.shape[1]
    # plan_kl is the entropy of the rows and of the columns, less that of the pairs.
    of_plan = 2 * _entropy_change(pinsker(solved.plan_kl_allowance), pairs)
    yield Check("plan_kl", abs(result.plan_kl - answer.plan_kl), of_plan)
    of_cost = solved.objective_allowance + solved.epsilon * of_plan
    if math.isfinite(solved.eta):
        distance = pinsker(solved.error_allowance)
        of_prior = _entropy_change(distance, len(prior))
        of_prior += distance * np.ptp(np.log(prior[prior > 0]))
        yield Check("prior_kl", abs(result.prior_kl - answer.prior_kl), of_prior)
        of_cost += solved.eta * of_prior
    yield Check("transport_cost", abs(result.transport_cost - answer.transport_cost), of_cost)


def divergence(result: Any, terms: list[Solved], promises_value: bool) -> Iterator[Check]:
    across, first, second = terms
    value = across.answer.objective - (first.answer.objective + second.answer.objective) / 2
    rounding = across.rounding + (first.rounding + second.rounding) / 2
    factor = 1 if all(term.result.certified for term in terms) else FACTOR_OF_AN_ESTIMATE
    miss = abs(result.value - value)
    yield Check("divergence", miss, factor * result.objective_error + rounding)
    if result.converged and promises_value:
        allowance = factor * DIVERGENCE_SHARE * abs(value) + rounding
        yield Check("divergence within 1%", miss, allowance, of_status=True)
