"""Labels carried across a shift, by unbalanced transport.

A labelled reference is matched to a shifted sample, which has other proportions and outliers.
Balanced transport must place every point, so it mislabels some to even out the classes. With both
sides relaxed it need not, and a point that moves little of its mass is an outlier.

Usage: label_transfer.py [OUT.png]
"""

import sys

import numpy as np
from matplotlib import pyplot

import sower

OUTLIER = -1

random = np.random.default_rng(0)
centres = np.array([[0, 0], [4, 0], [2, 4]])
known = random.integers(3, size=900)
reference = centres[known] + random.normal(0, 0.5, (900, 2))
truth = np.concatenate([random.choice(3, 900, p=[0.6, 0.3, 0.1]), np.full(100, OUTLIER)])
sample = centres[truth] + random.normal(0.4, 0.5, (1000, 2))
sample[truth == OUTLIER] = random.normal([9, 6], 1, (100, 2))

shown = {"truth": truth}
# Moving mass stops paying where its cost is a few times the penalties: here, beyond about 3 apart.
for name, penalty in [("balanced", None), ("unbalanced", 1.0)]:
    fit = sower.transport(
        sample, reference, epsilon=0.2, relax_source=penalty, relax_support=penalty
    )
    votes = fit.plan @ np.eye(3)[known]
    moved = votes.sum(axis=1) * len(sample)
    shown[name] = labels = np.where(moved < 0.05, OUTLIER, votes.argmax(axis=1))
    print(f"{name}: {(labels == truth).mean():.3f} of the points are right")

if len(sys.argv) > 1:
    panels = pyplot.subplots(1, 3, figsize=(10, 3), layout="constrained")[1]
    for axes, (name, labels) in zip(panels, shown.items(), strict=True):
        axes.scatter(*sample.T, 5, ["0.6" if k == OUTLIER else f"C{k}" for k in labels])
        axes.set(title=name, aspect="equal", xticks=[], yticks=[])
    pyplot.savefig(sys.argv[1], dpi=100)
