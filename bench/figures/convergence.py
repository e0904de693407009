"""How sgd converges. Each function draws on a figure, and returns its numbers."""

import math
from typing import Any

import numpy as np

import sower
from bench.known import blobs_and_cube, kl
from bench.timing import Figures

#: A tolerance that no run here meets, so that each takes all its steps.
NEVER = 1e-14
#: Floats, which such a tolerance would rule out, are what a usual solve takes. The slides' step is
#: of one pair.
UNENDING: dict[str, Any] = {"block": 1, "precision": "f32", "tolerance": NEVER}


def _slope(steps: Any, values: Any) -> float:
    """Of a straight line on logarithmic axes, through the right half of the axis."""
    x, y = np.log(steps), np.log(values)
    late = x >= (x[0] + x[-1]) / 2 - 1e-3
    return float(np.polyfit(x[late], y[late], 1)[0])


def _gradient_norms(axes: Any, count: int, dimension: int, steps: int, label: str) -> float:
    reports: list[sower.Progress] = []
    sower.estimate(
        *blobs_and_cube(count, dimension),
        # The costs spread like the root of the dimension.
        epsilon=0.05 * math.sqrt(dimension),
        max_samples=steps,
        report_every=32,
        progress=reports.append,
        **UNENDING,
    )
    found = np.array([(one.samples, one.gradient_norm) for one in reports if not one.heartbeat])
    axes.loglog(*found.T, label=label)
    return _slope(*found.T)


def gradient_norms(figure: Any, quick: bool) -> Figures:
    figure.set_size_inches(9, 3.6)
    by_size, by_dimension = figure.subplots(1, 2)
    numbers = {}
    for power in range(2, 4 if quick else 7):
        steps = 10**5 if quick else max(10**8, 10 ** (power + 3))
        numbers[f"slope_at_1e{power}_points"] = _gradient_norms(
            by_size, 10**power, 2, steps, f"I = J = 1e{power}"
        )
    for dimension in (2, 8) if quick else (2, 8, 64, 512):
        steps = 10**5 if quick else 10**8
        numbers[f"slope_at_d{dimension}"] = _gradient_norms(
            by_dimension, 10**3, dimension, steps, f"d = {dimension}"
        )
    for axes, title in ((by_size, "d = 2"), (by_dimension, "I = J = 1e3")):
        axes.set(title=title, xlabel="steps", ylabel="gradient norm")
        axes.legend()
    return numbers


def _least_curvature(fit: sower.Result, points: int) -> float:
    """The slides' lambda, taken at the optimum: the dual's, across its one flat direction."""
    plan, nu = fit.plan.dense(), fit.weights
    hessian = np.block([[np.diag(plan.sum(1)), plan], [plan.T, np.diag(nu)]]) / fit.epsilon
    hessian[points:, points:] += (np.diag(nu) - np.outer(nu, nu)) / (fit.eta - fit.epsilon)
    return float(np.linalg.eigvalsh(hessian)[1])


def _errors_by_rule(axes: Any, points: int, epsilon: float, steps: Any, seeds: int) -> Figures:
    source, support = blobs_and_cube(points, 2)
    exact = sower.estimate(source, support, epsilon=epsilon, tolerance=1e-13)
    curvature = _least_curvature(exact, points)
    # Each with the power of t in its bound.
    rules: list[tuple[str, float, sower.Options]] = [
        ("1 / (lambda t)", 1, {"step": "inverse", "step_scale": 1 / curvature, "batch_size": 1}),
        ("c / sqrt(t)", 0.5, {"step": "sqrt", "step_scale": epsilon, "batch_size": 1}),
        ("log step", 0, {"step": "log", "block": 1}),
    ]

    def error(rule: sower.Options, count: int, seed: int) -> float:
        options: sower.Options = {**rule, "tolerance": NEVER, "max_samples": count, "seed": seed}
        # The bounds are on the iterate, and a result is the start wherever that is better.
        last: dict[str, Any] = {}

        def keep(progress: sower.Progress) -> None:
            if progress.samples == count and not progress.heartbeat:
                last["weights"] = progress.weights

        options["progress"] = keep
        sower.estimate(source, support, epsilon=epsilon, **options)
        return kl(exact.weights, last["weights"]) if last else math.inf

    numbers = {"lambda": curvature}
    for k, (label, power, rule) in enumerate(rules):
        errors = np.array([[error(rule, int(t), seed) for seed in range(seeds)] for t in steps])
        if diverged := int(np.isinf(errors[-1]).sum()):
            numbers[f"diverged, {label}"] = diverged
            axes.loglog([], [], f"C{k}x", label=f"{label}: {diverged} of {seeds} runs diverge")
            continue
        means = errors.mean(1)
        slope = numbers[f"slope, {label}"] = _slope(steps, means)
        axes.loglog(steps, means, f"C{k}o-", ms=4, label=f"{label}: slope {slope:.2f}")
        if power:
            bound = np.log(steps) / steps**power
            name = f"log t / {'t' if power == 1 else 'sqrt(t)'}"
            slope = numbers[f"slope, {name}"] = _slope(steps, bound)
            axes.loglog(
                steps,
                3 * means[-1] * bound / bound[-1],
                f"C{k}:",
                label=f"{name}: slope {slope:.2f}",
            )
    axes.set(title=f"I = J = {points}, epsilon = {epsilon}", xlabel="steps t")
    axes.legend(fontsize="small")
    return {f"{points} points: {name}": value for name, value in numbers.items()}


def bounds(figure: Any, quick: bool) -> Figures:
    """The first steps of 1 / (lambda t) are about I times too long, so it needs a tiny problem."""
    figure.set_size_inches(10, 4.2)
    tiny, small = figure.subplots(1, 2)
    tiny.set_ylabel("mean KL(nu* | nu_t)")
    steps, seeds = (np.logspace(2, 4, 5), 2) if quick else (np.logspace(2, 6, 9), 32)
    return _errors_by_rule(tiny, 3, 0.5, steps.astype(int), seeds) | _errors_by_rule(
        small, 128, 0.1, 10 * steps.astype(int), seeds
    )


def step_times(figure: Any, quick: bool) -> Figures:
    """The difference of two runs, which leaves out the set-up."""
    sizes = [10**power for power in range(2, 4 if quick else 7)]
    steps = 10**5 if quick else 10**8

    def nanoseconds(rows: int, columns: int) -> float:
        source, support = blobs_and_cube(max(rows, columns), 3)
        given = (source[:rows], support[:columns], None, None, 0.05)
        short, long = (
            min(sower.estimate(*given, max_samples=count, **UNENDING).seconds for _ in range(2))
            for count in (steps // 4, steps + steps // 4)
        )
        return 1e9 * (long - short) / steps

    figure.set_size_inches(6, 3.4)
    axes = figure.subplots()
    numbers: Figures = {}
    for label, shapes in {
        "I = J": [(size, size) for size in sizes],
        "I, with J = 1e3": [(size, 1000) for size in sizes],
        "J, with I = 1e3": [(1000, size) for size in sizes],
    }.items():
        times = [nanoseconds(*shape) for shape in shapes]
        axes.semilogx(sizes, times, "o-", label=label)
        numbers |= {f"ns_at_{i}x{j}": time for (i, j), time in zip(shapes, times, strict=True)}
    axes.set(xlabel="points", ylabel="nanoseconds a step", ylim=(0, None))
    axes.legend()
    return numbers
