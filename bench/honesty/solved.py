"""A result beside its dense answer, and how far its own errors let it be from that."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bench.honesty.costs import Array, Kernel, exp, log, log_softmax
from bench.honesty.dense import ROUNDOFF, Answer, Dense
from bench.honesty.problems import Problem

FACTOR_OF_AN_ESTIMATE = 3
# A KL below this is within the dense answer's own error.
LEAST_KL = 1e-15
# What forming a cost from rotated or normalised points may lose of it.
COST_ROUNDING = 1e-12


class Check(NamedTuple):
    number: str
    miss: float
    allowance: float
    of_status: bool = False
    """Whether failing makes `converged` false."""

    @property
    def times(self) -> float:
        """The miss over the allowance. A NaN fails."""
        if math.isnan(self.miss) or math.isnan(self.allowance):
            return math.inf
        if self.miss <= 0 or math.isinf(self.allowance):
            return 0.0
        return float(self.miss / self.allowance) if self.allowance > 0 else math.inf


def kl(p: Array, q: Array) -> float:
    """As a sum of terms that are each positive, so that a tiny one keeps its digits."""
    held = p > 0
    logs = np.log(np.maximum(q[held], np.finfo(float).smallest_subnormal)) - np.log(p[held])
    return float(p[held] @ (np.expm1(logs) - logs) + q[~held].sum())


@dataclass
class Solved:
    problem: Problem
    result: Any
    factors: list[Dense]
    answer: Answer

    @property
    def epsilon(self) -> float:
        return self.factors[0].epsilon

    @property
    def eta(self) -> float:
        return self.factors[0].eta

    @property
    def theta(self) -> Array:
        return self.factors[0].theta

    @cached_property
    def masses(self) -> list[Array]:
        return [source.masses for source in self.problem.sources]

    @cached_property
    def prior(self) -> Array:
        return self.problem.support.masses if self.problem.large else self.factors[0].prior

    @cached_property
    def kernels(self) -> list[Kernel]:
        inputs = zip(*(factor.costs for factor in self.factors), strict=True)
        return [Kernel(tuple(-cost / self.epsilon for cost in costs)) for costs in inputs]

    @cached_property
    def log_columns(self) -> Array:
        """As `Answer.log_columns`, of the returned potentials."""
        b = self.result.potentials[1].reshape(len(self.theta), -1)
        held = (beta := self.factors[0].mixed(self.prior)) > 0
        return log(beta) + np.where(held, b, 0) / self.epsilon

    def shares(self, log_columns: Array, k: int, rows: Array) -> Array:
        """Rows of input k's plan, each with a sum of 1."""
        return exp(log_softmax(self.kernels[k].log_rows(rows) + log_columns[k]))

    def second_marginal(self, k: int) -> Array:
        """Of the plan of the returned potentials, with its rows scaled to the source."""
        kernel, columns, mu = self.kernels[k], self.log_columns[k], self.masses[k]
        rows = log(mu) - np.where(mu > 0, kernel.log_times(columns), 0)
        return np.exp(kernel.transposed().log_times(rows) + columns)

    @property
    def factor(self) -> int:
        return 1 if self.result.certified else FACTOR_OF_AN_ESTIMATE

    @property
    def rounding(self) -> float:
        """Of the dense objective."""
        return self.answer.rounding + COST_ROUNDING * abs(self.answer.objective)

    @cached_property
    def error_floor(self) -> float:
        """The true error's rounding: for a KL, the square of a potential's over epsilon."""
        if self.eta == 0:
            return self.rounding / self.epsilon
        columns = self.answer.log_columns[:, self.factors[0].mixed(self.answer.weights) > 0]
        size = np.abs(columns).max() + abs(self.answer.objective) / self.epsilon
        sharper = max(1, self.epsilon / self.eta)
        return float(LEAST_KL + (16 * ROUNDOFF * size * sharper) ** 2)

    @property
    def error_allowance(self) -> float:
        return float(self.factor * self.result.error + self.error_floor)

    @property
    def objective_allowance(self) -> float:
        return float(self.factor * self.result.objective_error + self.rounding)

    @property
    def plan_kl_allowance(self) -> float:
        """KL(true plan | plan) is at most the dual's gap over epsilon plus the weights' KL. It is
        doubled, since the reported objective may be nearer the minimum than the dual is.
        sgd's objective may be that of later sweeps, so there the weights' error speaks for psi,
        which it magnifies by eta / epsilon."""
        by_gap = 2 * (self.objective_allowance / self.epsilon + self.error_allowance)
        if self.result.method != "sgd" or math.isinf(self.result.eta):
            return by_gap
        return by_gap + 2 * float(self.result.eta / self.epsilon) ** 2 * self.error_allowance


def pinsker(divergence: float) -> float:
    """The most total variation that a KL allows."""
    return min(1.0, math.sqrt(divergence / 2))
