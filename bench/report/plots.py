"""The plots of a results file."""

from pathlib import Path
from typing import Any

from matplotlib import pyplot

from bench.report import races, sampling
from bench.report.cells import number
from bench.report.results import Results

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


def _panels(count: int, width: float, height: float, sharex: bool) -> Any:
    size, shared = (width * count, height), {"sharex": sharex, "sharey": True}
    return pyplot.subplots(1, count, figsize=size, squeeze=False, layout="constrained", **shared)


def _save(figure: Any, path: Path) -> None:
    figure.savefig(path, dpi=90)
    pyplot.close(figure)


def _time_to_error(run: Results, device: str, folder: Path) -> None:
    pattern = rf"time_to_error/2\^(\d+)/d(\d+)/ratio([\d.]+)/{device}"
    cases = {
        (2.0 ** int(size), float(dimension), float(ratio)): counters
        for counters, size, dimension, ratio in run.matching(pattern)
    }
    if not cases:
        return
    # Where the three cuts meet.
    centre = [max(axis, key=axis.count) for axis in zip(*cases, strict=True)]
    labels = ("points a side", "dimension", "eta / epsilon")
    figure, grid = pyplot.subplots(
        3, 3, figsize=(10, 7.5), sharex="col", sharey=True, layout="constrained"
    )
    for row, goal in zip(grid, sampling.GOALS, strict=True):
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


def _error_against_time(run: Results, device: str, folder: Path) -> None:
    cases = list(run.matching(f"error_against_time/(.*)/{device}"))
    if not cases:
        return
    figure, grid = _panels(len(cases), 2, 3, sharex=True)
    for axes, (counters, size) in zip(grid[0], cases, strict=True):
        for method, colour in METHODS.items():
            errors = {key: v for key, v in counters.items() if key.startswith(f"{method}_error")}
            cells = [
                (counters[key.replace("error", "seconds")], max(v, 1e-12), False)
                for key, v in errors.items()
            ]
            _draw(axes, cells, method, colour)
        axes.set(title=f"{size} points", xlabel="seconds")
    grid[0][0].set_ylabel("true error")
    grid[0][-1].legend(loc="lower left")
    _save(figure, folder / f"error_against_time_{device}.png")


def _races_by_size(run: Results, folder: Path) -> None:
    panels: dict[str, dict[int, Any]] = {}
    for ways, task, size, dimension in run.matching(r"race/(\w+)/2\^(\d+)/d(\d+)"):
        panels.setdefault(f"{task}, d = {dimension}", {})[2 ** int(size)] = ways
    if not panels:
        return
    figure, grid = _panels(len(panels), 3.4, 3.6, sharex=False)
    for axes, (title, sizes) in zip(grid[0], panels.items(), strict=True):
        for library, colour in LIBRARIES.items():
            cells = []
            for size, ways in sizes.items():
                time = races.best_seconds(ways, races.GOAL, library)
                if place := time or races.cap(ways, library):
                    cells.append((float(size), place, time is None))
            if cells:
                _draw(axes, cells, library, colour)
        axes.set(title=title, xlabel="points a side")
    grid[0][0].set_ylabel("seconds to 1e-4; triangles did not reach it")
    grid[0][-1].legend()
    _save(figure, folder / "peers.png")


def _rows_of_dots(labels: list[str], title: str) -> tuple[Any, Any]:
    figure, axes = pyplot.subplots(figsize=(9, 1.7 + 0.3 * len(labels)), layout="constrained")
    axes.set(xscale="log", xlabel="seconds to a true error of 1e-4", ylim=(len(labels) - 0.5, -0.5))
    axes.set_yticks(range(len(labels)), labels)
    axes.set_title(title, fontsize=10)
    axes.grid(axis="y", alpha=0.3)
    return figure, axes


def _dot(axes: Any, row: int, time: float, colour: str, kind: str) -> None:
    marker = ">" if kind == "stopped" else "o"
    axes.plot(time, row, marker, color=colour, fillstyle="full" if kind == "measured" else "none")


def _save_dots(figure: Any, colours: dict[str, str], path: Path) -> None:
    keys = [pyplot.Line2D([], [], marker="o", ls="", color=colour) for colour in colours.values()]
    figure.legend(keys, colours, loc="outside lower center", ncols=len(colours), frameon=False)
    _save(figure, path)


def _sgd(run: Results, folder: Path) -> None:
    blurred = list(run.matching(r"sgd_million_points/d(\d+)/cpu"))
    sharp = list(run.matching(r"sgd_at_defaults/d(\d+)"))
    labels = [f"blurred, d = {d}; dense Sinkhorn" for _, d in blurred]
    labels += [f"default epsilon, d = {d}" for _, d in sharp]
    if not labels:
        return
    title = "A million points a side. Hollow dots are projected; a triangle was stopped short."
    figure, axes = _rows_of_dots(labels, title)
    for row, (f, _) in enumerate(blurred):
        _dot(axes, row, f["seconds"], METHODS["sgd"], "measured")
        _dot(axes, row, f["projected_dense_seconds"], METHODS["sinkhorn"], "projected")
    shown = {method: METHODS[method] for method in ("sgd", "sinkhorn")}
    for row, (f, _) in enumerate(sharp, len(blurred)):
        for method, colour in shown.items():
            time = f[f"{method}/seconds_to_tolerance"]
            kind = "projected" if f[f"{method}/projected"] else "measured" if time else "stopped"
            place = time or f[f"{method}/seconds"]
            _dot(axes, row, place, colour, kind)
            if not time:
                words = f"  the error is still {number(f[f'{method}/true_error'])}"
                axes.text(place, row, words, color=colour, va="center")
    _save_dots(figure, shown, folder / "sgd.png")


def _races_at_defaults(run: Results, folder: Path) -> None:
    found = list(run.matching(races.AT_DEFAULTS))
    if not found:
        return
    labels = ["{}, {:,} points".format(*races.describe(name)) for _, name in found]
    figure, axes = _rows_of_dots(labels, "At the default epsilon. A triangle was stopped short.")
    shown = {}
    for row, (cells, _) in enumerate(found):
        for library in ("sower", *races.PEERS):
            time = races.best_seconds(cells, races.GOAL, library)
            if place := time or races.cap(cells, library):
                shown[library] = LIBRARIES[library]
                _dot(axes, row, place, shown[library], "measured" if time else "stopped")
    _save_dots(figure, shown, folder / "races.png")


def draw_all(run: Results, folder: Path) -> None:
    _sgd(run, folder)
    _races_at_defaults(run, folder)
    _races_by_size(run, folder)
    for device in ("cpu", "cuda"):
        _time_to_error(run, device, folder)
        _error_against_time(run, device, folder)
