"""Scores what comes from the plan: the potentials, the plan's calls, gradients and posteriors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bench.honesty.costs import Array, cost_gradients, exp, log, log_softmax, log_sum_exp
from bench.honesty.dense import ROUNDOFF, dual
from bench.honesty.score import mean_log_likelihood
from bench.honesty.solved import Check, Solved, pinsker

# The mean total variation that a plan's call may lose of a row.
SHORT_CUT = 0.01
SAMPLED = 48
# A mean over sampled rows is taken as low as this many standard errors allow.
STANDARD_ERRORS = 3
GROUPS, TOP = 8, 3
LIKELIHOOD_ROUNDING = 1e-9


@dataclass
class Side:
    """The points of one side that are scored: all with mass, or a sample drawn by mass."""

    at: Array
    weights: Array
    sampled: bool

    @staticmethod
    def of(masses: Array, solved: Solved) -> "Side":
        if not solved.problem.large:
            return Side(held := np.flatnonzero(masses > 0), masses[held], False)
        random = np.random.default_rng(solved.problem.seed)
        drawn = random.choice(len(masses), SAMPLED, p=masses / masses.sum())
        return Side(drawn, np.full(SAMPLED, 1 / SAMPLED), True)

    def mean(self, misses: Array) -> float:
        noise = STANDARD_ERRORS * misses.std() / math.sqrt(len(misses)) if self.sampled else 0
        return float(self.weights @ misses - noise)


def _variation(p: Array, q: Array) -> Array:
    return np.abs(p - q).sum(1) / 2


def _indicators(points: Array) -> Array:
    """Of slabs along the first axis."""
    return np.eye(GROUPS)[np.argsort(np.argsort(points[:, 0])) * GROUPS // len(points)]


class PlanOf:
    """The checks of input k's plan."""

    def __init__(self, solved: Solved, k: int) -> None:
        self.solved, self.k, self.mu = solved, k, solved.masses[k]
        self.x, self.y = solved.problem.sources[k].points, solved.problem.support.points
        self.rows = Side.of(self.mu, solved)
        self.own = solved.shares(solved.log_columns, k, self.rows.at)
        self.true = solved.shares(solved.answer.log_columns, k, self.rows.at)
        self.kl_allowance = solved.plan_kl_allowance / solved.theta[k]

    @cached_property
    def plan(self) -> Any:
        return self.solved.result.plan_of(self.k)

    def potentials(self) -> Iterator[Check]:
        solved, rows = self.solved, self.rows
        allowance = pinsker(self.kl_allowance)
        yield Check("potential b", rows.mean(_variation(self.own, self.true)), allowance)
        a = solved.result.potentials[0][sum(map(len, solved.masses[: self.k])) :][rows.at]
        logs = solved.kernels[self.k].log_rows(rows.at) + solved.log_columns[self.k]
        # A row that is three times too heavy is as wrong as a total variation can say.
        masses = np.exp(np.minimum(log_sum_exp(logs) + a / solved.epsilon, math.log(3)))
        yield Check("potential a", min(rows.mean(np.abs(masses - 1) / 2), 1), allowance)

    def products(self) -> Iterator[Check]:
        groups, at = _indicators(self.y), self.rows.at
        found = self.plan.times(groups)[at] / self.mu[at, None]
        yield Check("times", self.rows.mean(_variation(found, self.own @ groups)), SHORT_CUT)

    def transposed_products(self) -> Iterator[Check]:
        solved, groups, kernel = self.solved, _indicators(self.x), self.solved.kernels[self.k]
        marginal = solved.second_marginal(self.k)
        columns = Side.of(np.where(marginal > 1e-100, marginal, 0), solved)
        log_rows = log(self.mu) - kernel.log_times(solved.log_columns[self.k])
        shares = exp(log_softmax(kernel.transposed().log_rows(columns.at) + log_rows))
        found = self.plan.transposed_times(groups)[columns.at] / marginal[columns.at, None]
        # A column's mass may be the target's, which is within the error of the marginal.
        allowance = SHORT_CUT + pinsker(self.kl_allowance)
        yield Check("transposed_times", columns.mean(_variation(found, shares @ groups)), allowance)

    def top(self) -> Iterator[Check]:
        rows, columns, masses = self.plan.top(TOP)
        misses = np.empty(len(self.own))
        for n, (i, shares) in enumerate(zip(self.rows.at, self.own, strict=True)):
            listed = slice(*np.searchsorted(rows, [i, i + 1]))
            held = shares[columns[listed]]
            missed = np.partition(shares, -TOP)[-TOP:].sum() - held.sum()
            misses[n] = (abs(missed) + np.abs(masses[listed] / self.mu[i] - held).sum()) / 2
        yield Check("top", self.rows.mean(misses), SHORT_CUT)

    def barycentric_map(self) -> Iterator[Check]:
        at = self.rows.at
        given = self.solved.problem.kind == "stream"
        found = self.plan.barycentric_map(self.x[at]) if given else self.plan.barycentric_map()[at]
        misses = np.linalg.norm(found - self.own @ self.y, axis=1)
        # The distance that a hundredth of a row may be moved: twice the support's deviation.
        nu = self.rows.weights @ self.own
        reach = 2 * math.sqrt(nu @ ((self.y - nu @ self.y) ** 2).sum(1))
        floor = 1e-9 * np.abs(self.y).max()
        yield Check("barycentric_map", self.rows.mean(misses), SHORT_CUT * reach + floor)

    def memberships(self) -> Iterator[Check]:
        result, rows = self.solved.result, self.rows
        joint = self.solved.problem.mixing * self.solved.answer.weights
        true = self.true @ (joint / np.maximum(joint.sum(1, keepdims=True), 1e-300))
        found = result.memberships()[rows.at]
        allowance = SHORT_CUT + pinsker(self.kl_allowance) + pinsker(self.solved.error_allowance)
        yield Check("memberships", rows.mean(_variation(found, true)), allowance)
        chosen = true[np.arange(len(true)), result.assignments()[rows.at]]
        yield Check("assignments", rows.mean(true.max(1) - chosen), 2 * allowance)

    def pulls(self, cost: str, on_support: bool) -> tuple[Array, float]:
        """The cost's gradients under the true plan's rows, and the allowance for their mean miss.

        By Cauchy and Schwarz, two laws' means of f differ by at most their Hellinger distance,
        which is under the root of the KL, times the root of twice the sum of their mean squares.
        """
        x = self.x[self.rows.at]
        if on_support:
            slopes = cost_gradients(cost, self.y, x).swapaxes(0, 1)
        else:
            slopes = cost_gradients(cost, x, self.y)
        squares = np.einsum("ijk,ijk->ij", slopes, slopes)
        size = math.sqrt(2 * self.rows.weights @ ((self.own + self.true) * squares).sum(1))
        allowance = (math.sqrt(min(self.kl_allowance, 2)) + SHORT_CUT) * size
        # Where each point stays on its twin the size is 0, and a mean still rounds.
        allowance += 16 * ROUNDOFF * math.sqrt(squares.max())
        if on_support:
            return np.einsum("i,ij,ijk->jk", self.rows.weights, self.true, slopes), allowance
        return np.einsum("ij,ijk->ik", self.true, slopes), allowance


def _in_points(solved: Solved, plans: list[PlanOf], found: Any) -> Iterator[Check]:
    cost, first = solved.problem.cost, 0
    if not isinstance(cost, str) or solved.problem.matrix is not None:
        return
    for theta, plan in zip(solved.theta, plans, strict=True):
        true, allowance = plan.pulls(cost, on_support=False)
        means = found.source[first + plan.rows.at] / (theta * plan.mu[plan.rows.at, None])
        miss = plan.rows.mean(np.linalg.norm(means - true, axis=1))
        yield Check("gradient in the source", miss, allowance)
        first += len(plan.mu)
    if not solved.problem.large:
        pulls, allowances = zip(*(plan.pulls(cost, on_support=True) for plan in plans), strict=True)
        miss = np.linalg.norm(found.support - np.tensordot(solved.theta, pulls, 1), axis=1).sum()
        yield Check("gradient in the support", miss, solved.theta @ allowances)


def _in_weights(solved: Solved, found: Any) -> Iterator[Check]:
    """Across a gap that no mass crosses these are all but undetermined, so each is scored as a
    potential: by how far the dual that it gives is below the minimum."""
    problem, answer, eps = solved.problem, solved.answer, solved.epsilon
    mixed = problem.mixing is not None
    total = float(np.sum(problem.keywords["class_prior"] if mixed else problem.support.weights))
    allowance = eps * solved.plan_kl_allowance
    if math.isinf(solved.eta):
        psi = np.where(solved.prior > 0, found.prior * total, 0)
        sums = solved.kernels[0].log_times(log(solved.prior) + psi / eps)
        gap = answer.objective - solved.prior @ psi + eps * (solved.masses[0] @ sums)
        yield Check("gradient in the prior", gap, allowance)
    else:
        moved = solved.prior * (1 - found.prior * total / solved.eta)
        miss = np.abs(moved - answer.weights).sum() / 2
        yield Check("gradient in the prior", miss, pinsker(2 * solved.error_allowance))
    if not problem.large:
        inputs = zip(problem.sources, solved.theta, strict=True)
        scales = np.concatenate([np.full(len(s.weights), s.weights.sum() / t) for s, t in inputs])
        gap = answer.objective - dual(solved.factors[0], found.source_weights * scales)[0]
        yield Check("gradient in the source's weights", gap, allowance)


def gradients(solved: Solved, plans: list[PlanOf]) -> Iterator[Check]:
    found = solved.result.gradients()
    yield from _in_points(solved, plans, found)
    yield from _in_weights(solved, found)


def posterior(solved: Solved) -> Iterator[Check]:
    """Against those of the returned weights, whose own error is scored with the report."""
    result, (source,), y = solved.result, solved.problem.sources, solved.problem.support.points
    sigma = np.broadcast_to(solved.problem.keywords["sigma"], source.points.shape)
    constant = source.masses @ np.log(math.sqrt(2 * math.pi) * sigma).sum(1)
    mean = mean_log_likelihood(solved)
    miss = abs(result.log_likelihood / source.weights.sum() - (mean - constant))
    yield Check("log_likelihood", miss, LIKELIHOOD_ROUNDING * (1 + abs(mean) + abs(constant)))
    shares = solved.shares(log(result.weights)[None], 0, np.arange(len(sigma)))
    means = shares @ y
    deviations = np.sqrt(np.einsum("ij,ijk->ik", shares, (y[None] - means[:, None]) ** 2))
    found_means, found_deviations = result.posterior()
    for name, off in ("means", found_means - means), ("deviations", found_deviations - deviations):
        yield Check(f"posterior {name}", source.masses @ np.abs(off / sigma).max(1), SHORT_CUT)
