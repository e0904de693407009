"""The plots of a results file."""

import re
from pathlib import Path
from typing import Any

from matplotlib import pyplot

from bench.peers.race import MOST_SECONDS

METHODS = {"sgd": "C1", "sinkhorn": "C2", "multiscale": "C0"}
LIBRARIES = {
    "sower": "C0",
    "subsampling": "C7",
    "POT": "C1",
    "OTT-JAX": "C2",
    "GeomLoss": "C3",
    "FlashSinkhorn": "C4",
}

#: A position on the axis, and its time; or the cap that it met, with True.
Cell = tuple[float, float, bool]


def _draw(axes: Any, cells: list[Cell], label: str, colour: str) -> None:
    """A capped cell is a hollow triangle at the cap, of its own size so that none hides another."""
    timed = sorted((x, y) for x, y, capped in cells if not capped)
    axes.loglog([x for x, _ in timed], [y for _, y in timed], "o-", ms=4, color=colour, label=label)
    for x, y, capped in cells:
        if capped:
            axes.loglog(x, y, "^", ms=4 + 4 * (int(colour[1]) % 5), color=colour, fillstyle="none")


def _save(figure: Any, path: Path) -> None:
    figure.savefig(path, dpi=90)
    pyplot.close(figure)


def _time_to_error(results: dict[str, Any], device: str, folder: Path) -> None:
    pattern = rf"time_to_error/2\^(\d+)/d(\d+)/ratio([\d.]+)/{device}"
    cases = {
        (2.0 ** int(found[1]), float(found[2]), float(found[3])): counters
        for name, counters in results.items()
        if (found := re.fullmatch(pattern, name))
    }
    if not cases:
        return
    # Where the three cuts meet.
    centre = [max(axis, key=axis.count) for axis in zip(*cases, strict=True)]
    labels = ("points a side", "dimension", "eta / epsilon")
    figure, grid = pyplot.subplots(
        3, 3, figsize=(10, 7.5), sharex="col", sharey=True, layout="constrained"
    )
    for row, goal in zip(grid, ("1e-2", "1e-4", "1e-6"), strict=True):
        for k, axes in enumerate(row):
            cut = {
                c[k]: v for c, v in cases.items() if all(c[n] == centre[n] for n in {0, 1, 2} - {k})
            }
            for method, colour in METHODS.items():
                time, cap = f"{method}/{goal}/seconds", f"{method}/{goal}/over_seconds"
                cells = [
                    (x, v.get(time, v.get(cap)), cap in v)
                    for x, v in cut.items()
                    if time in v or cap in v
                ]
                _draw(axes, cells, method, colour)
            grid[-1][k].set_xlabel(labels[k])
        row[0].set_ylabel(f"seconds to {goal}")
    grid[0][0].legend()
    through = f"{centre[0]:.0f} points, d = {centre[1]:g}, eta = {centre[2]:g} epsilon"
    figure.suptitle(f"Three cuts through {through}, on {device}. Triangles are capped.")
    _save(figure, folder / f"time_to_error_{device}.png")


def _error_against_time(results: dict[str, Any], device: str, folder: Path) -> None:
    cases = {
        name: v
        for name, v in results.items()
        if re.fullmatch(f"error_against_time/.*/{device}", name)
    }
    if not cases:
        return
    figure, grid = pyplot.subplots(
        1,
        len(cases),
        figsize=(2 * len(cases), 3),
        sharex=True,
        sharey=True,
        squeeze=False,
        layout="constrained",
    )
    for axes, (name, counters) in zip(grid[0], cases.items(), strict=True):
        for method, colour in METHODS.items():
            errors = {key: v for key, v in counters.items() if key.startswith(f"{method}_error")}
            cells = [
                (counters[key.replace("error", "seconds")], max(v, 1e-12), False)
                for key, v in errors.items()
            ]
            _draw(axes, cells, method, colour)
        axes.set(title=name.split("/")[1] + " points", xlabel="seconds")
    grid[0][0].set_ylabel("true error")
    grid[0][-1].legend(loc="lower left")
    _save(figure, folder / f"error_against_time_{device}.png")


def _races(results: dict[str, Any], folder: Path) -> None:
    panels: dict[str, dict[int, Any]] = {}
    for name, cells in results.items():
        if found := re.fullmatch(r"race/(\w+)/2\^(\d+)/d(\d+)", name):
            panels.setdefault(f"{found[1]}, d = {found[3]}", {})[2 ** int(found[2])] = cells
    if not panels:
        return
    figure, grid = pyplot.subplots(
        1,
        len(panels),
        figsize=(3.4 * len(panels), 3.6),
        sharey=True,
        squeeze=False,
        layout="constrained",
    )
    for axes, (title, sizes) in zip(grid[0], panels.items(), strict=True):
        for library, colour in LIBRARIES.items():
            cells = []
            for size, ways in sizes.items():
                own = [way for way in ways if way["library"] == library and way["goal"] == 1e-4]
                if times := [way["seconds"] for way in own if "seconds" in way]:
                    cells.append((float(size), min(times), False))
                elif own:
                    cells.append((float(size), MOST_SECONDS, True))
            if cells:
                _draw(axes, cells, library, colour)
        axes.set(title=title, xlabel="points a side")
    grid[0][0].set_ylabel("seconds to 1e-4; triangles did not reach it")
    grid[0][-1].legend()
    _save(figure, folder / "peers.png")


def draw_all(results: dict[str, Any], folder: Path) -> None:
    for device in ("cpu", "cuda"):
        _time_to_error(results, device, folder)
        _error_against_time(results, device, folder)
    _races(results, folder)
