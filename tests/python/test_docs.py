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


def test_each_pot_line_agrees_with_its_translation(root):
    setup, *pairs = python_blocks(root / "docs/switching.md")
    names = {}
    exec(setup, names)
    compared = [block for block in pairs if "ot." in block]
    assert len(compared) >= 8
    for block in compared:
        exec(block, names)
        assert_allclose(names.pop("ours"), names.pop("theirs"), atol=2e-5, err_msg=block)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_blocks_run(root, page):
    names = {}
    for block in python_blocks(root / page):
        if "torch" in block:
            pytest.importorskip("torch")
        exec(block, names)
    assert isinstance(names["fit"], sower.Result) and names["fit"].converged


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


def test_the_mean_digit(root, tmp_path):
    assert "converged" in run_example(root, "mean_digit.py", tmp_path / "out.png")
