"""Pairs of clouds that are not products, and that no method here was built around."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

Pair = tuple[Any, Any]
Maker = Callable[[Generator, int, int], Pair]

CLUSTERS = 20
MANIFOLD_DIMENSIONS = 2


def cubes(random: Generator, count: int, dimension: int) -> Pair:
    """The unit cube, evenly and denser towards a corner."""
    return random.random((count, dimension)), random.random((count, dimension)) ** 1.3


def gaussians(random: Generator, count: int, dimension: int) -> Pair:
    return random.normal(size=(count, dimension)), random.normal(size=(count, dimension))


def clusters(random: Generator, count: int, dimension: int) -> Pair:
    """Both sides draw their clusters at random, so some mass must go from one to another."""
    centres = random.normal(size=(CLUSTERS, dimension))
    x, y = (
        centres[random.integers(CLUSTERS, size=count)] + 0.5 * noise
        for noise in gaussians(random, count, dimension)
    )
    return x, y


def manifold(random: Generator, count: int, dimension: int) -> Pair:
    """A square that is curled through every coordinate, with a little noise."""
    waves = 4 * random.normal(size=(MANIFOLD_DIMENSIONS, dimension))
    phases = random.uniform(0, 2 * np.pi, dimension)
    x, y = (
        np.sin(flat @ waves + phases) + 0.02 * random.normal(size=(count, dimension))
        for flat in cubes(random, count, MANIFOLD_DIMENSIONS)
    )
    return x, y


SHAPES: dict[str, Maker] = {"gaussians": gaussians, "clusters": clusters, "manifold": manifold}


def make(shape: Maker, count: int, dimension: int) -> Pair:
    return shape(np.random.default_rng(0), count, dimension)


def read_cytometry(data: Path, patient: str) -> Any:
    """Each marker is clipped at 0 and scaled to the unit interval, as CytOpT does."""
    import pandas as pd

    values = pd.read_csv(data / f"cytometry_{patient}_values.csv", index_col=0).clip(lower=0)
    return ((values - values.min()) / (values.max() - values.min())).to_numpy()


def blood_cells(data: Path) -> Pair:
    """Two halves of 700 cells, in 50 principal components of their genes."""
    cells = np.load(data / "pbmc700_pca50.npy").astype(float)
    return cells[::2], cells[1::2]


def t_cells(data: Path) -> Pair:
    """Two patients', in 7 markers."""
    return read_cytometry(data, "FTV_1"), read_cytometry(data, "W2_1")
