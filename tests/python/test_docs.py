import os
import re
import runpy
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import sower


def python_blocks(path):
    return re.findall(r"```python\n(.*?)```", path.read_text(), re.DOTALL)


@pytest.fixture
def run_example(root, tmp_path, monkeypatch, capsys):
    """In this process, which has paid for importing torch and JAX. Returns what it prints."""

    def run(name, *arguments):
        picture = tmp_path / "out.png"
        monkeypatch.setattr(sys, "argv", [name, str(picture), *arguments])
        runpy.run_path(str(root / "docs/examples" / name), run_name="__main__")
        pyplot.close("all")
        assert picture.stat().st_size > 5000
        return capsys.readouterr().out

    return run


NUMBER = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?(?:e[-+]\d+)?)")


def assert_same_output(printed, shown):
    """The words must be equal, and the numbers equal but for their last digits."""
    # The work and its time depend on the processor.
    printed, shown = (
        NUMBER.split(re.sub(r"(?m)^work .*", lambda line: NUMBER.sub("N", line[0]), text))
        for text in (printed, shown)
    )
    assert [part.split() for part in printed[::2]] == [part.split() for part in shown[::2]]
    for ours, theirs in zip(printed[1::2], shown[1::2], strict=True):
        if theirs.isdigit():
            assert ours == theirs
        elif float(theirs) < 1e-10:  # So does how far below the tolerance the last sweep lands.
            assert float(ours) < 1e-10
        else:
            last_digit = 10.0 ** Decimal(theirs).as_tuple().exponent
            assert float(ours) == pytest.approx(float(theirs), rel=1e-4, abs=last_digit)


def test_the_tutorial_prints_what_it_shows(root, tmp_path, monkeypatch, capsys):
    page = (root / "docs/tutorial.md").read_text()
    for name in ["requests.csv", "stations.csv"]:
        shutil.copy(root / "docs/examples/data" / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    steps = re.findall(r"```(sh|python)\n(.*?)```(?:\n\n```text\n(.*?)```)?", page, re.DOTALL)
    assert sum(2 if shown else 1 for _, _, shown in steps) == page.count("```") / 2 > 0
    names = {}
    for language, code, shown in steps:
        if language == "sh":
            printed = subprocess.check_output(
                ["bash", "-ec", code], stderr=subprocess.STDOUT, text=True
            )
        else:
            exec(code, names)
            printed = capsys.readouterr().out
        assert_same_output(printed, shown)
    assert (tmp_path / "docks.png").stat().st_size > 0

    solve, fit, harbour, today = (names[key] for key in ["solve", "fit", "harbour", "today"])
    docks, report = names["docks"], " ".join(re.findall(r"(?m)^> (.*)", page))
    walks = [1000 * np.sqrt(each.transport_cost) for each in (solve(fit.epsilon, 100), fit)]
    others = [docks(solve(fit.epsilon * times, fit.eta))[harbour].sum() for times in (1 / 4, 4)]
    for claim in [
        f"{today.sum()} docks among {len(today)} stations",
        f"from {len(names['requests'])} requests",
        f"epsilon to {fit.epsilon} km², a blur of {1000 * np.sqrt(fit.epsilon / 2):.0f} m",
        f"eta to {fit.eta} km², to move at most 160 docks",
        f"from {today[harbour].sum()} docks to {docks(fit)[harbour].sum():.0f} ",
        f"interval {names['low']:.0f} to {names['high']:.0f})",
        f"from {walks[0]:.0f} m to {walks[1]:.0f} m",
        f"{others[0]:.0f} to {others[1]:.0f} docks",
        "proven to be below 1e-10",
    ]:
        assert claim in report
    assert np.abs(docks(fit) - today).sum() / 2 <= 160
    assert fit.certified and fit.error < 1e-10


def test_the_tutorials_data_is_what_its_script_simulates(root, tmp_path):
    data = root / "docs/examples/data"
    subprocess.run([sys.executable, shutil.copy(data / "simulate_bikes.py", tmp_path)], check=True)
    for name in ["requests.csv", "stations.csv"]:
        assert (tmp_path / name).read_text() == (data / name).read_text()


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


def test_the_barycenter_and_the_mixture_of_the_manual(root):
    names = {}
    for block in python_blocks(root / "docs/problems.md"):
        exec(block, names)
    assert names["fit"].converged and names["mix"].converged
    assert_allclose(names["mean"], 1, atol=0.15)
    assert_allclose(names["mix"].weights, [0.2, 0.8], atol=0.03)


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


def test_the_gaussian_mixture_is_recovered(run_example):
    pytest.importorskip("torch")
    found = np.array(re.findall(r"-?\d\.\d+", run_example("gaussian_mixture.py")), float)
    assert_allclose(found, [-2, 0, 2, 1, 0.3, 0.6, 0.3, 0.7], atol=0.1)


def test_deconvolving_beats_the_histogram(run_example):
    printed = run_example("deconvolution.py", "50000")
    raw, deconvolved = map(float, re.findall(r"\d\.\d+", printed))
    assert deconvolved < raw / 2


def test_empirical_bayes_beats_the_raw_rates(run_example):
    printed = run_example("empirical_bayes.py")
    raw, shrunk, oracle, covered, false_share = numbers_in(printed)[-5:]
    assert shrunk < 0.6 * raw
    assert shrunk < 1.05 * oracle
    assert 0.85 < covered < 0.95
    assert false_share < 0.1


def test_the_mean_digit(run_example):
    assert "converged" in run_example("mean_digit.py")


def numbers_in(printed):
    return [float(number) for number in re.findall(r"-?\d+\.\d+", printed)]


def test_the_gradient_flow_reaches_the_ring(run_example):
    first, last, distance = numbers_in(run_example("gradient_flow.py"))
    assert last < 1e-4 * first and distance < 0.03


def test_both_pairings_straighten_the_flow(run_example):
    independent, *paired = numbers_in(run_example("flow_matching.py"))
    assert len(paired) == 2 and max(paired) < independent / 3


def test_relaxing_finds_the_outliers(run_example):
    balanced, unbalanced = numbers_in(run_example("label_transfer.py"))
    assert balanced < 0.8 and unbalanced > 0.98
