"""Dense answers in doubles, by Newton's method. They share no code with the library."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from bench.honesty.costs import Array, exp, log, log_softmax, log_sum_exp

ROUNDOFF = float(np.finfo(float).eps)
# Newton's method stops at the first of these residuals, and is believed up to the second.
GOAL, VERIFIED = 1e-14, 1e-11
# Far below the least mass that has to cross a gap, so that it crosses while epsilon is large.
GOAL_OF_A_LEVEL = 1e-7
LEVEL_RATIO = 4.0
MOST_STEPS = 300
# In units of epsilon. Entries that `exp` dropped stay negligible over a step of this length.
LONGEST_STEP = 30.0


@dataclass(frozen=True)
class Dense:
    """min over w of sum_k theta_k OT_epsilon(sources[k], mixing w) + eta KL(w | prior)."""

    costs: tuple[Array, ...]
    sources: tuple[Array, ...]
    theta: Array
    prior: Array
    epsilon: float
    eta: float
    mixing: Array = None

    def mixed(self, weights: Array) -> Array:
        return weights if self.mixing is None else self.mixing @ weights

    def by_class(self, values: Array) -> Array:
        return values if self.mixing is None else values @ self.mixing

    @cached_property
    def masses(self) -> Array:
        return np.concatenate([t * mu for t, mu in zip(self.theta, self.sources, strict=True)])

    @cached_property
    def layers(self) -> list[slice]:
        ends = np.cumsum([len(mu) for mu in self.sources])
        return [slice(end - len(mu), end) for end, mu in zip(ends, self.sources, strict=True)]


@dataclass(frozen=True)
class Answer:
    objective: float
    rounding: float
    """How far the objective may be off."""
    residual: float
    weights: Array
    log_columns: Array
    """Row i of input k's plan is proportional to exp(log_columns[k] - C_i / epsilon)."""
    transport_cost: float
    plan_kl: float
    prior_kl: float


def _log_mean_exp(weights: Array, exponents: Array) -> Array:
    """Over the first axis. Small exponents keep their digits, which a huge epsilon needs."""
    if np.abs(exponents).max() < 0.5:
        return np.log1p(weights @ np.expm1(exponents))
    return log_sum_exp(exponents.T + log(weights))


def dual(problem: Dense, a: Array) -> tuple[float, Array, Array]:
    """H(a) of docs/mathematics.md, with psi and log w."""
    eps, eta = problem.epsilon, problem.eta
    layers = zip(problem.sources, problem.costs, problem.layers, strict=True)
    psi = np.array([-eps * _log_mean_exp(mu, (a[k, None] - c) / eps) for mu, c, k in layers])
    pull, mean = problem.by_class(problem.theta @ psi), problem.masses @ a
    if math.isinf(eta):
        return float(mean + problem.prior @ pull), psi, log(problem.prior)
    value = mean - eta * _log_mean_exp(problem.prior, -pull / eta)
    return float(value), psi, log_softmax(log(problem.prior) - pull / eta)


class _Level:
    """The dual at one epsilon. The potentials are absorbed into the plan's columns and into w, so
    a step's gain and the residual have all their digits however large the potentials are."""

    def __init__(self, problem: Dense, a: Array) -> None:
        self.problem, self.a = problem, a
        self.ratio = problem.epsilon / problem.eta
        self.log_w = dual(problem, a)[2]
        self.log_q = [
            log(mu)[:, None] + (a[k, None] - c) / problem.epsilon
            for mu, c, k in zip(problem.sources, problem.costs, problem.layers, strict=True)
        ]
        self._measure()

    def _measure(self) -> None:
        problem = self.problem
        self.log_q = [log_softmax(logs, 0) for logs in self.log_q]
        self.q = [exp(logs) for logs in self.log_q]
        self.w = exp(self.log_w)
        self.nu = problem.mixed(self.w)
        self.weighted = np.vstack([t * q for t, q in zip(problem.theta, self.q, strict=True)])
        self.gradient = problem.masses - self.weighted @ self.nu
        self.residual = float(np.abs(self.gradient).sum())

    def _curvature(self) -> Array:
        problem = self.problem
        matrix = np.zeros((len(self.a), len(self.a)))
        for theta, q, k in zip(problem.theta, self.q, problem.layers, strict=True):
            # A graph's Laplacian: taking the diagonal from the links avoids a cancellation.
            rooted = q * np.sqrt(theta * self.nu)
            links = rooted @ rooted.T
            np.fill_diagonal(links, 0)
            matrix[k, k] = np.diag(links.sum(1)) - links
        if self.ratio > 0:
            shares = problem.by_class(self.weighted)
            centred = (shares - (shares @ self.w)[:, None]) * np.sqrt(self.ratio * self.w)
            matrix += centred @ centred.T
        return matrix

    def _try(self, step: Array) -> tuple[float, Array]:
        """A step's gain over epsilon, and its change to log w."""
        problem = self.problem
        pull = np.zeros(len(self.nu))
        for theta, q, k in zip(problem.theta, self.q, problem.layers, strict=True):
            small = np.abs(step[k]).max() < 0.5
            sums = np.log1p(np.expm1(step[k]) @ q) if small else np.log(np.exp(step[k]) @ q)
            pull += theta * sums
        pull = problem.by_class(pull)
        change = self.ratio * pull
        if self.ratio == 0:
            loss = self.w @ pull
        elif np.abs(change).max() < 0.5:
            loss = np.log1p(self.w @ np.expm1(change)) / self.ratio
        else:
            loss = log_sum_exp(self.log_w + change) / self.ratio
        return float(problem.masses @ step - loss), change

    def maximise(self, goal: float) -> None:
        """Levenberg-Marquardt steps, each shortened until the dual rises."""
        masses, reach = self.problem.masses, 3.0
        for _ in range(MOST_STEPS):
            before = self.residual
            if before <= goal:
                return
            damping = max(before / reach, GOAL) * masses + np.abs(self.gradient) / (3 * reach)
            try:
                factor = cho_factor(self._curvature() + np.diag(damping), check_finite=False)
            except LinAlgError:
                reach /= 10
                continue
            step = cho_solve(factor, self.gradient, check_finite=False)
            length = min(1.0, LONGEST_STEP / np.abs(step).max())
            noise = 8 * ROUNDOFF * (masses @ np.abs(step))
            while True:
                gain, change = self._try(length * step)
                if gain >= length * (0.1 * (self.gradient @ step) - noise) or length < 1e-9:
                    break
                length /= 2
            reach = min(3 * reach, 1e4) if length == 1 else max(reach * length, 1e-3)
            step *= length
            self.a = self.a + self.problem.epsilon * step
            self.log_w = log_softmax(self.log_w + change)
            layers = zip(self.log_q, self.problem.layers, strict=True)
            self.log_q = [logs + step[k, None] for logs, k in layers]
            self._measure()
            if before / 2 < self.residual < VERIFIED / 30:
                return


def _path(problem: Dense) -> list[Dense]:
    """Epsilon falls from the cost's range, and then a small eta from epsilon."""
    spread = max(np.ptp(c[np.isfinite(c)]) for c in problem.costs)
    path = [problem]
    while path[-1].eta * LEVEL_RATIO < problem.epsilon:
        path.append(replace(problem, eta=path[-1].eta * LEVEL_RATIO))
    while (last := path[-1]).epsilon * 10 < spread:
        path.append(replace(last, epsilon=last.epsilon * LEVEL_RATIO, eta=last.eta * LEVEL_RATIO))
    return path[::-1]


def _newton(problem: Dense) -> Answer:
    a = earlier = np.zeros(len(problem.masses))
    for stage in _path(problem):
        # The potentials are nearly linear in a small epsilon.
        ahead = a + (a - earlier) / LEVEL_RATIO
        level = _Level(stage, ahead if dual(stage, ahead)[0] > dual(stage, a)[0] else a)
        level.maximise(GOAL if stage is problem else GOAL_OF_A_LEVEL)
        a, earlier = level.a.copy(), a
        for mu, k in zip(problem.sources, problem.layers, strict=True):
            a[k] -= mu @ a[k]
    objective, psi, _ = dual(problem, a)
    cost = plan_kl = 0.0
    inputs = zip(problem.theta, problem.sources, problem.costs, level.log_q, strict=True)
    for theta, mu, c, log_q in inputs:
        plan = theta * exp(log_q) * level.nu
        held = plan > 0
        cost += plan[held] @ c[held]
        plan_kl += plan[held] @ (log_q - log(mu)[:, None])[held]
    held = level.w > 0
    prior_kl = level.w[held] @ (level.log_w[held] - log(problem.prior[held]))
    size = problem.masses @ np.abs(a) + problem.theta @ np.abs(psi) @ level.nu
    rounding = 16 * ROUNDOFF * size + level.residual * np.ptp(a)
    log_nu = level.log_w if problem.mixing is None else log(level.nu)
    columns = log_nu + psi / problem.epsilon
    return Answer(objective, rounding, level.residual, level.w, columns, cost, plan_kl, prior_kl)


def _maximum_likelihood(problem: Dense) -> Answer:
    """A primal-dual interior point method. The residual bounds the gap over epsilon."""
    (cost,), (mu,), eps = problem.costs, problem.sources, problem.epsilon
    allowed = problem.prior > 0
    nearest = cost[:, allowed].min(1)
    kernel = exp((nearest[:, None] - cost[:, allowed]) / eps)
    w = np.full(kernel.shape[1], 1 / kernel.shape[1])
    slack = np.ones(len(w))
    for _ in range(MOST_STEPS):
        shares = kernel / (kernel @ w)[:, None]
        pull = mu @ shares
        residual = math.log(pull.max() * w.sum())
        if residual <= 10 * GOAL:
            break
        barrier = max(0.2 * float(w @ slack), 0.01 * min(residual, 1), GOAL) / len(w)
        rooted = shares * np.sqrt(mu)[:, None]
        curvature = rooted.T @ rooted
        curvature += np.diag(slack / w + GOAL * np.diag(curvature))
        step = np.linalg.solve(curvature, pull - 1 + barrier / w)
        slack_step = (barrier - slack * step) / w - slack
        w = w + step / max(1, (-step / w).max() / 0.95)
        slack = slack + slack_step / max(1, (-slack_step / slack).max() / 0.95)
    weights = np.zeros(len(allowed))
    weights[allowed] = w / w.sum()
    objective = mu @ (nearest - eps * np.log(kernel @ weights[allowed]))
    plan = mu[:, None] * exp(log_softmax(log(weights) - cost / eps))
    paid = plan[plan > 0] @ cost[plan > 0]
    rounding = eps * abs(residual) + 16 * ROUNDOFF * (abs(objective) + eps)
    columns = log(weights)[None]
    plan_kl = (objective - paid) / eps
    return Answer(objective, rounding, residual, weights, columns, paid, plan_kl, math.nan)


def solve(problem: Dense) -> Answer:
    held = replace(
        problem,
        costs=tuple(c[mu > 0] for c, mu in zip(problem.costs, problem.sources, strict=True)),
        sources=tuple(mu[mu > 0] for mu in problem.sources),
    )
    return _maximum_likelihood(held) if problem.eta == 0 else _newton(held)


def product(answers: list[Answer]) -> Answer:
    """The answer for products of the measures, under the sum of the costs."""

    def of_two(p: Answer, q: Answer) -> Answer:
        columns = p.log_columns[:, :, None] + q.log_columns[:, None]
        return Answer(
            p.objective + q.objective,
            p.rounding + q.rounding,
            float(np.maximum(p.residual, q.residual)),
            np.kron(p.weights, q.weights),
            columns.reshape(len(columns), -1),
            p.transport_cost + q.transport_cost,
            p.plan_kl + q.plan_kl,
            p.prior_kl + q.prior_kl,
        )

    return reduce(of_two, answers)
