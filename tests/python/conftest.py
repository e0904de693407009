import os
from pathlib import Path

import numpy as np
import pytest

os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def clouds():
    random = np.random.default_rng(0)
    return random.random((30, 2)), random.random((20, 2))
