"""What reading a plan's entries costs, in exact products with one column."""

from pathlib import Path

import numpy as np

import sower
from bench.known import blobs_and_cube
from bench.timing import Figures, best_seconds

SIZES = (4000, 16000)
DIMENSIONS = (2, 8, 64)
ENTRIES_A_ROW = 10
ROUNDS = 5


def in_products(name: str, plan: sower.Plan, points: int) -> Figures:
    values = np.linspace(0, 1, points)
    # A threshold that about as many entries exceed as the top has.
    masses = plan.top(4 * ENTRIES_A_ROW).masses
    threshold = float(np.quantile(masses, 0.75))
    product, top, above, partners = best_seconds(
        ROUNDS,
        lambda: plan.exact() @ values,
        lambda: plan.top(ENTRIES_A_ROW),
        lambda: plan.above(threshold),
        plan.partners,
    )
    return {
        f"{name}_product_seconds": product,
        f"{name}_top": top / product,
        f"{name}_above": above / product,
        f"{name}_partners": partners / product,
    }


def plan_calls(_folder: Path) -> Figures:
    figures: Figures = {}
    for points in SIZES:
        for dimension in DIMENSIONS:
            plan = sower.estimate(*blobs_and_cube(points, dimension)).plan
            figures |= in_products(f"{points}_d{dimension}", plan, points)
    x, y = blobs_and_cube(SIZES[0], 2)
    plan = sower.estimate(cost_matrix=((x[:, None] - y) ** 2).sum(-1)).plan
    return figures | in_products(f"{SIZES[0]}_matrix", plan, SIZES[0])
