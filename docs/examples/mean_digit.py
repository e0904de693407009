"""The mean of 183 handwritten threes.

Each image of 8 x 8 pixels is a measure, weighted by its ink. Their barycenter moves ink where the
pixels' mean only adds it, and it can live on a finer grid, here of 32 x 32.

Usage: mean_digit.py OUT.png
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import pyplot

import sower


def pixels(side: int) -> Any:
    return (np.indices((side, side)).reshape(2, -1).T + 0.5) / side


def main() -> None:
    images = np.loadtxt(Path(__file__).parent / "data/threes.csv", delimiter=",")
    fit = sower.barycenter(
        [pixels(8)] * len(images),
        pixels(32),
        list(images),
        epsilon=0.008,
        debiased=True,
        tolerance=1e-6,
    )
    print(fit)
    panels = pyplot.subplots(1, 2, figsize=(5, 3), layout="constrained")[1]
    shown = {"pixel mean": images.mean(0).reshape(8, 8), "barycenter": fit.weights.reshape(32, 32)}
    for axes, (title, image) in zip(panels, shown.items(), strict=True):
        axes.imshow(image, cmap="Greys")
        axes.set(title=title, xticks=[], yticks=[])
    pyplot.savefig(sys.argv[1], dpi=100)


if __name__ == "__main__":
    main()
