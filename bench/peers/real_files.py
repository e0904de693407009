"""Public data sets that are not ours to redistribute. docs/benchmark-methods.md names them."""

import contextlib
import io
import warnings
from pathlib import Path

import numpy as np
import ot
import pandas as pd

import sower
from bench.clouds import t_cells
from bench.timing import Figures, best_seconds


def galaxies(data: Path) -> Figures:
    velocities = pd.read_csv(data / "galaxies.csv")["dat"] / 1000
    fit = sower.deconvolve(velocities, 1.0, np.linspace(9, 35, 261))
    return {"log_likelihood": fit.log_likelihood, "gap": fit.error, "seconds": fit.seconds}


def cities(data: Path) -> Figures:
    table = pd.read_csv(data / "world_cities.csv")
    places = table[["latitude", "longitude"]].to_numpy()
    largest = places[table["pop_max"].nlargest(50).index]
    people = table["pop_max"].to_numpy() / table["pop_max"].sum()
    fit = sower.estimate(places, largest, people, None, 10, 1000, cost="haversine")
    assert fit.converged and fit.certified

    x, y = np.radians(places)[:, None], np.radians(largest)
    halves = np.sin((x - y) / 2) ** 2
    chord = np.sqrt(halves[..., 0] + np.cos(x[..., 0]) * np.cos(y[:, 0]) * halves[..., 1])
    with warnings.catch_warnings(action="ignore"):
        plan = ot.unbalanced.sinkhorn_unbalanced(
            people, ot.unif(50), 2 * 6371.0088 * np.arcsin(chord), 10, (np.inf, 990), reg_type="kl"
        )
    return {"seconds": fit.seconds, "error": fit.error, "mass_that_pot_keeps": float(plan.sum())}


def cytometry(data: Path) -> Figures:
    from CytOpT.minmaxSwapping import cytoptMinmax

    cells, gated = t_cells(data)
    truth, labels = (
        pd.read_csv(data / f"cytometry_{patient}_clust.csv")["x"].to_numpy()
        for patient in ("FTV_1", "W2_1")
    )
    manual = np.bincount(truth)[1:] / len(truth)
    found = []

    def ours() -> None:
        found.append(
            sower.mixture(cells, gated, labels, None, None, 0.002, 0.002, tolerance=1e-4).weights
        )

    def theirs() -> None:
        np.random.seed(0)
        with contextlib.redirect_stdout(io.StringIO()):
            found.append(cytoptMinmax(gated, cells, labels, thetaTrue=manual)[0])

    seconds = best_seconds(1, ours, theirs)
    return {
        "seconds": seconds[0],
        "speedup": seconds[1] / seconds[0],
        "l1_from_gating": float(np.abs(found[0] - manual).sum()),
        "cytopt_l1_from_gating": float(np.abs(found[1] - manual).sum()),
    }
