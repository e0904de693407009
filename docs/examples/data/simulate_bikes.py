"""Writes the tutorial's requests.csv and stations.csv, beside this file."""

from pathlib import Path

import numpy as np

random = np.random.default_rng(0)
centre, campus, harbour = (1.3, 1.4), (0.7, 2.3), (3.2, 0.8)

blocks = np.indices((8, 6)).reshape(2, -1).T
stations = 0.25 + 0.5 * blocks + random.uniform(-0.1, 0.1, blocks.shape)
docks = np.round(8 + 32 * np.exp(-((stations - centre) ** 2).sum(1) / 1.2))

district = random.choice(4, 400, p=[0.4, 0.15, 0.25, 0.2])
means = np.array([centre, campus, harbour, centre])[district]
requests = random.normal(means, np.array([0.45, 0.25, 0.28, 0])[district, None])
requests[district == 3] = random.uniform(0, (4, 3), ((district == 3).sum(), 2))

folder, style = Path(__file__).parent, {"delimiter": ",", "comments": ""}
np.savetxt(folder / "requests.csv", requests, "%.3f", header="east,north", **style)
table = np.column_stack([np.arange(1, len(docks) + 1), stations, docks])
formats = ["S%02d", "%.3f", "%.3f", "%d"]
np.savetxt(folder / "stations.csv", table, formats, header="station,east,north,docks", **style)
