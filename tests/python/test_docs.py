import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sower


def python_blocks(path):
    return re.findall(r"```python\n(.*?)```", path.read_text(), re.DOTALL)


def run_example(root, name, *arguments):
    command = [sys.executable, root / "docs/examples" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_each_peers_line_agrees_with_its_translation(root):
    setup, *pairs = python_blocks(root / "docs/switching.md")
    names = {}
    exec(setup, names)
    assert len(pairs) >= 20
    for block in pairs:
        exec(block, names)
        tolerance = 0.02 if "sampler" in block else 2e-5
        assert_allclose(names.pop("ours"), names.pop("theirs"), atol=tolerance, err_msg=block)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/transport.md", "docs/deconvolution.md"]
)
def test_the_manuals_blocks_run(root, page):
    names = {}
    for block in python_blocks(root / page):
        exec(block, names)
    assert isinstance(names["fit"], sower.Result) and names["fit"].converged


def test_the_losses_of_the_manual_have_gradients(root):
    names = {}
    for block in python_blocks(root / "docs/autodiff.md"):
        exec(block, names)
    assert names["points"].grad.any() and names["gradients"].shape == (4, 100, 2)
    assert_allclose(names["costs"].grad.sum(2), 1 / 30, rtol=1e-5)


def test_the_comparison_of_the_manual_runs(root):
    names = {}
    exec(*python_blocks(root / "docs/compare.md"), names)
    assert all(run.seconds_to_tolerance for run in names["race"].runs)


def test_the_gaussian_mixture_is_recovered(root):
    pytest.importorskip("torch")
    found = np.array(re.findall(r"-?\d\.\d+", run_example(root, "gaussian_mixture.py")), float)
    assert_allclose(found, [-2, 0, 2, 1, 0.3, 0.6, 0.3, 0.7], atol=0.1)


def test_deconvolving_beats_the_histogram(root, tmp_path):
    printed = run_example(root, "deconvolution.py", tmp_path / "out.png", "50000")
    raw, deconvolved = map(float, re.findall(r"\d\.\d+", printed))
    assert deconvolved < raw / 2


def test_empirical_bayes_beats_the_raw_rates(root, tmp_path):
    printed = run_example(root, "empirical_bayes.py", tmp_path / "out.png")
    raw, shrunk, oracle, covered, false_share = numbers_in(printed)[-5:]
    assert shrunk < 0.6 * raw
    assert shrunk < 1.05 * oracle
    assert 0.85 < covered < 0.95
    assert false_share < 0.1


def test_the_mean_digit(root, tmp_path):
    assert "converged" in run_example(root, "mean_digit.py", tmp_path / "out.png")


def numbers_in(printed):
    return [float(number) for number in re.findall(r"-?\d+\.\d+", printed)]


def test_the_gradient_flow_reaches_the_ring(root):
    first, last, distance = numbers_in(run_example(root, "gradient_flow.py"))
    assert last < 1e-4 * first and distance < 0.03


def test_both_pairings_straighten_the_flow(root):
    independent, *paired = numbers_in(run_example(root, "flow_matching.py"))
    assert len(paired) == 2 and max(paired) < independent / 3


def test_relaxing_finds_the_outliers(root):
    balanced, unbalanced = numbers_in(run_example(root, "label_transfer.py"))
    assert balanced < 0.8 and unbalanced > 0.98
