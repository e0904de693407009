import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sower


def test_made_problems_match_the_commands_report(tmp_path):
    race = sower.compare(points=[200, 300], dimension=8, methods="sgd, sinkhorn", block=16)
    assert [(run.method, run.points) for run in race.runs] == [
        ("sgd", 200),
        ("sinkhorn", 200),
        ("sgd", 300),
        ("sinkhorn", 300),
    ]
    assert "300 x 300 points, d = 8" in str(race)
    assert len(race.plot().axes) == 4
    assert pickle.loads(pickle.dumps(race)) == race

    words = (
        f"compare --points 200 --dimension 8 --methods sgd --block 16 --report {tmp_path}/r.json"
    )
    subprocess.run([sys.executable, "-m", "sower", *words.split()], check=True, capture_output=True)
    theirs, ours = json.loads((tmp_path / "r.json").read_text())["runs"][0], race.report["runs"][0]
    assert ours.keys() == theirs.keys() and ours["curve"][0].keys() == theirs["curve"][0].keys()
    assert ours["true_error"] == theirs["true_error"] <= 1e-4


def test_a_users_arrays(clouds):
    (run,) = sower.compare(*clouds, epsilon=0.1, methods=["sgd"], tolerance=1e-3).runs
    truth = sower.estimate(*clouds, epsilon=0.1).weights
    found = sower.estimate(*clouds, epsilon=0.1, method="sgd").weights
    assert run.true_error == pytest.approx(truth @ np.log(truth / found), rel=0.05)
    assert run.truth_bound <= 1e-8


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "there is no problem"),
        ({"points": 2.5}, "whole number"),
        ({"points": 0}, "points has 0"),
        ({"points": 8, "source": [1]}, "no data"),
        ({"dimension": 8}, "needs points"),
        ({"points": 8, "methods": ["newton"]}, "'newton'"),
        ({"points": 8, "method": "sgd"}, "methods, not method"),
        ({"points": 8, "methods": "sinkhorn", "block": 4}, "block has no effect"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(ValueError, match=message):
        sower.compare(**keywords)


def test_progress_has_the_weights_within_its_callback(clouds):
    heard = []
    fit = sower.estimate(*clouds, progress=lambda now: heard.append((now, now.weights)))
    assert_array_equal(heard[-1][1], fit.weights)
    assert pickle.loads(pickle.dumps(heard[-1][0])) == heard[-1][0]
    with pytest.raises(ValueError, match="only until"):
        _ = heard[-1][0].weights


def test_advice_comes_before_the_steps():
    x, y = np.random.default_rng(0).normal(size=(2, 1000, 64))
    samples = []
    # As an error, the warning ends the solve where it is given.
    with pytest.raises(sower.SowerWarning, match="sampling cannot help"):
        sower.estimate(x, y, method="sgd", progress=lambda now: samples.append(now.samples))
    assert not any(samples)
    with pytest.warns(sower.SowerWarning) as caught:
        sower.estimate(x, y, method="sgd", max_samples=1)
    assert {warning.filename for warning in caught} == {__file__}
