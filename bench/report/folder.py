"""Writes the page and its plots."""

from pathlib import Path

from bench.report import page, plots
from bench.report.results import Results


def write_report(run: Results, folder: Path) -> Path:
    """Returns the page. An earlier run's plots do not stay beside it."""
    images = folder / page.IMAGES
    images.mkdir(parents=True, exist_ok=True)
    for plot in images.glob("*.png"):
        plot.unlink()
    plots.draw_all(run, images)
    path = folder / "benchmarks.md"
    path.write_text(page.write(run, [plot.stem for plot in images.glob("*.png")]), "utf-8")
    return path
