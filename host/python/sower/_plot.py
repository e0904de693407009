"""Pictures of results, through matplotlib."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sower._arrays import on_host


def _masses(points: Any, weights: Any) -> Any:
    masses = np.ones(len(points)) if weights is None else on_host(weights)[:, 0]
    return masses / masses.sum()


def _pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install matplotlib") from error
    return pyplot


def draw_curves(races: list[list[Any]], tolerance: float) -> Any:
    """A row for the runs of each problem."""
    styles = {"sgd": "C1o-", "sinkhorn": "C0s-", "multiscale": "C2^-", "auto": "C4p-"}
    figure = _pyplot().figure(figsize=(8, 3.2 * len(races)), layout="constrained")
    for row, runs in zip(figure.subfigures(len(races), squeeze=False)[:, 0], races, strict=True):
        errors, norms = row.subplots(1, 2, sharex=True)
        for run in runs:
            seconds, style = [point.seconds for point in run.curve], styles[run.method]
            # An exact answer has an error of 0.
            found = [max(point.true_error, 1e-16) for point in run.curve]
            errors.loglog(seconds, found, style, ms=4, label=run.method)
            norms.loglog(seconds, [point.gradient_norm for point in run.curve], style, ms=4)
            if run.projected:
                ends = [seconds[-1], run.seconds_to_tolerance], [found[-1], tolerance]
                errors.loglog(*ends, style[:2] + "--", label=f"{run.method}, projected")
        errors.axhline(tolerance, color="grey", linewidth=1, label="tolerance")
        errors.set(xlabel="time (s)", ylabel=r"true error, KL($\nu^*$ | $\nu$)")
        norms.set(xlabel="time (s)", ylabel="gradient norm")
        errors.legend(fontsize="small")
        first = runs[0]
        shape = f", d = {first.dimension}" if first.dimension else ""
        row.suptitle(f"{first.points} x {first.support_points} points{shape}, on {first.device}")
    return figure


def titled(axes: Any, title: str) -> Any:
    axes = _pyplot().subplots()[1] if axes is None else axes
    axes.set_title(title)
    return axes


def draw_bars(axes: Any, title: str, places: Sequence[Any], weights: Any) -> Any:
    axes = titled(axes, title)
    axes.bar(list(places), weights)
    axes.set_ylabel("weight")
    return axes


def draw_measures(
    axes: Any, title: str, sources: Sequence[tuple[Any, Any]], support: Any, weights: Any
) -> Any:
    """Beyond two dimensions it shows the first two."""
    axes = titled(axes, title)
    held = [pair for pair in sources if pair[0] is not None]
    layers = [(on_host(points), _masses(points, given)) for points, given in held]
    names = ["source"] if len(layers) == 1 else [f"source {k}" for k in range(len(layers))]
    layers.append((support, weights))
    if support.shape[1] == 1:
        edges = np.histogram_bin_edges(np.concatenate([points[:, 0] for points, _ in layers]), 64)
    for name, (points, masses) in zip([*names, "nu"], layers, strict=True):
        if support.shape[1] == 1:
            axes.hist(points[:, 0], edges, weights=masses, alpha=0.55, label=name)
        else:
            areas = 30 * masses / masses.max()
            axes.scatter(points[:, 0], points[:, 1], areas, alpha=0.55, linewidths=0, label=name)
    if len(layers) <= 10:
        axes.legend()
    return axes


def _draw_marginal(axes: Any, marginal: Any, orientation: str = "vertical") -> None:
    edges, observed, fitted = marginal
    axes.stairs(observed, edges, orientation=orientation, fill=True, color="0.8", label="data")
    axes.stairs(fitted, edges, orientation=orientation, color="C0", lw=1.5, label="fitted marginal")


def draw_law_on_line(axes: Any, marginal: Any, support: Any, weights: Any, smooth: bool) -> None:
    """A smooth law shares the data's bins. Atoms have a scale of their own, on the right."""
    edges = marginal.edges
    _draw_marginal(axes, marginal)
    axes.set(ylabel="share in each bin", xlim=(edges[0], edges[-1]))
    places, shown = support[:, 0], weights > 0
    if smooth:
        order = np.argsort(places)
        # Each point's mass is spread over its own cell, so that the bins do not beat with a grid.
        below = np.cumsum(weights[order]) - weights[order] / 2
        axes.stairs(
            np.diff(np.interp(edges, places[order], below, 0, 1)),
            edges,
            color="C1",
            lw=1.5,
            label="recovered",
        )
    else:
        right = axes.twinx()
        right.vlines(places[shown], 0, weights[shown], "C1")
        right.plot(places[shown], weights[shown], "C1o", ms=4, clip_on=True)
        right.set(ylabel="mass of each atom", ylim=(0, None))
        axes.plot([], [], "C1o-", ms=4, label="recovered")
    axes.legend()


def draw_law_in_plane(
    axes: Any, marginals: Sequence[Any], source: tuple[Any, Any], support: Any, weights: Any
) -> None:
    """The first two coordinates, each with its marginal along the edge."""
    points = on_host(source[0])
    masses = _masses(*source)
    dots = min(12, 6000 / len(points) ** 0.8) * masses / masses.max()
    axes.scatter(points[:, 0], points[:, 1], dots, "0.6", linewidths=0, label="data")
    areas = min(120, 12000 / np.count_nonzero(weights)) * weights / weights.max()
    axes.scatter(support[:, 0], support[:, 1], areas, "C1", linewidths=0, label="recovered")
    for marginal, name in zip(marginals, ("xlim", "ylim"), strict=True):
        low, high = marginal.edges[[0, -1]]
        axes.set(**{name: (low - (high - low) / 5, high)})
    bottom = axes.inset_axes((0, 0, 1, 0.16), sharex=axes)
    left = axes.inset_axes((0, 0, 0.16, 1), sharey=axes)
    _draw_marginal(bottom, marginals[0])
    _draw_marginal(left, marginals[1], "horizontal")
    bottom.axis("off")
    left.axis("off")
    axes.plot([], [], "C0", label="fitted marginals")
    axes.legend(loc="upper right")


def draw_cv_curve(axes: Any, etas: Any, scores: Any, errors: Any) -> Any:
    axes = titled(axes, "cross-validation")
    best = scores.argmax()
    least = etas[etas > 0].min()
    axes.set_xscale("symlog", linthresh=least, linscale=0.5)
    axes.set_yscale("symlog", linthresh=10)
    axes.errorbar(etas, scores - scores[best], errors, fmt="o-", ms=4)
    axes.axvline(etas[best], color="C1", label=f"eta = {etas[best]:.3g}")
    axes.set_xlim(-least / 3, 1.5 * etas.max())
    axes.set_ylim(top=5)
    axes.set(xlabel="eta", ylabel="held-out log-likelihood, less the best")
    axes.legend()
    return axes
