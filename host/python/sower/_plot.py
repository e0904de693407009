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


def _titled(axes: Any, title: str) -> Any:
    axes = _pyplot().subplots()[1] if axes is None else axes
    axes.set_title(title)
    return axes


def draw_bars(axes: Any, title: str, places: Sequence[Any], weights: Any) -> Any:
    axes = _titled(axes, title)
    axes.bar(list(places), weights)
    axes.set_ylabel("weight")
    return axes


def draw_measures(
    axes: Any, title: str, sources: Sequence[tuple[Any, Any]], support: Any, weights: Any
) -> Any:
    """Beyond two dimensions it shows the first two."""
    axes = _titled(axes, title)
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
