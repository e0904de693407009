"""What the first release offered still holds. Additions pass; never edit a check to pass it."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import cases
import numpy as np
import pytest
from numpy.testing import assert_allclose

import sower

RELEASED = json.loads(cases.INTERFACE.read_text())


def assert_parameters_extend(found: list[str], released: list[str], place: str) -> None:
    # One that was required may gain a default. Every released call still gives it.
    found = [name if (name := one.partition("=")[0]) in released else one for one in found]
    positional = [one for one in released if one.startswith("POSITIONAL")]
    assert found[: len(positional)] == positional, place
    assert set(released) <= set(found), place
    assert all("=" in one or one.startswith("VAR") for one in set(found) - set(released)), place


def assert_extends(found: Any, released: Any, place: str = "") -> None:
    if isinstance(released, dict):
        for key, value in released.items():
            assert key in found, f"{place}/{key} is gone"
            assert_extends(found[key], value, f"{place}/{key}")
    elif place.endswith("/parameters"):
        assert_parameters_extend(found, released, place)
    elif place.endswith(("/fields", "/header")):
        assert found[: len(released)] == released, place
    elif isinstance(released, list):
        assert set(released) <= set(found), place
    else:
        assert found == released, place


def test_python_names_arguments_and_attributes() -> None:
    assert_extends(cases.python_interface(), RELEASED["python"])
    assert isinstance(sower.__version__, str)


def test_torch_names_and_arguments() -> None:
    assert_extends(cases.torch_interface(), RELEASED["torch"])


def test_every_option_is_taken(tmp_path: Path) -> None:
    solve, _ = cases.CHECKPOINTS["sgd"]
    shared = {"device": "cpu", "stream": 0, "precision": "f64", "tolerance": 1e-2, "certify": True}
    shared |= {"max_seconds": 60, "max_iterations": 10**6, "threads": 1, "progress": False}
    saving = {"checkpoint": tmp_path / "state", "checkpoint_every": 60, "resume": False}
    sweeps = {"method": "sinkhorn", "skip_tiles": False}
    steps = {"step": "log", "step_scale": 1, "batch_size": 64, "report_every": 8, "seed": 1}
    steps |= {"max_samples": 10**8, "warm_start": solve(**shared, **saving, **sweeps)}
    assert solve(**shared, **steps).method == "sgd"
    assert (shared | saving | sweeps | steps).keys() == RELEASED["python"]["options"].keys()


def test_exceptions_and_warnings() -> None:
    x, y = cases.X, cases.Y
    with pytest.raises(ValueError):
        sower.estimate(x, y, epsilon=-1)
    with pytest.raises(ValueError):
        sower.estimate(x, y, method="none")
    with pytest.raises(TypeError):
        sower.estimate(x, y, no_such_option=1)
    with pytest.raises(RuntimeError):
        sower.estimate(x, y, device="cuda:999")
    with pytest.raises(ZeroDivisionError):
        sower.estimate(x, y, progress=lambda _: 1 / 0)
    with pytest.warns(sower.ConvergenceWarning):
        assert sower.estimate(x, y, max_iterations=1).status == "max_iterations"
    with pytest.warns(sower.ConvergenceWarning):
        assert sower.estimate(x, y, progress=lambda _: "cancel").status == "cancelled"


def test_commands_flags_exit_statuses_and_outputs(tmp_path: Path) -> None:
    assert_extends(cases.command_interface(tmp_path), RELEASED["command"])
    subprocess.run([sys.executable, "-m", "sower", "--version"], check=True, capture_output=True)


def resumed_and_cold(name: str, folder: Path, **limits: Any) -> tuple[sower.Result, sower.Result]:
    solve, options = cases.CHECKPOINTS[name]
    options = options | limits | {"device": "cpu"}
    path = shutil.copy(cases.checkpoint_file(name), folder)
    return solve(**options, checkpoint=path, resume=True), solve(**options)


def distance(fit: sower.Result, answer: sower.Result) -> float:
    return float(np.abs(fit.weights - answer.weights).sum())


@pytest.mark.parametrize("name", RELEASED["checkpoints"])
def test_a_checkpoint_resumes_to_the_answer_with_less_work(name: str, tmp_path: Path) -> None:
    stored, answer = RELEASED["checkpoints"][name], cases.answer(name)
    resumed, cold = resumed_and_cold(name, tmp_path)
    assert resumed.converged
    # Draws give only an estimate of the objective.
    margin = 2e-3 if name == "draws" else max(1e-6, resumed.tolerance)
    assert resumed.objective == pytest.approx(stored["objective"], abs=margin)
    # Pinsker's inequality, at the three tolerances that an estimated error allows.
    assert distance(resumed, answer) <= max(1e-4, (6 * resumed.tolerance) ** 0.5)

    if name == "sgd":
        # It counts on from the stored samples.
        assert 0 <= resumed.samples - stored["samples"] < 0.9 * cold.samples
    elif name == "draws":
        # Checking the tolerance takes as many draws from any start, so compare early results.
        with pytest.warns(sower.ConvergenceWarning):
            resumed, cold = resumed_and_cold(name, tmp_path, max_iterations=1)
        assert distance(resumed, answer) < distance(cold, answer) / 2
    else:
        assert resumed.pair_evaluations < 0.9 * cold.pair_evaluations


def assert_same_result(opened: Any, fresh: Any, has_plan: bool = True) -> None:
    assert (opened.status, opened.error_kind) == (fresh.status, fresh.error_kind)
    assert opened.objective == pytest.approx(fresh.objective, abs=1e-6)
    assert_allclose(opened.weights, fresh.weights, atol=1e-4)
    if has_plan:
        assert_allclose(opened.plan_of(0).dense(), fresh.plan_of(0).dense(), atol=1e-4)


def test_pickles_open_with_every_attribute() -> None:
    opened, fresh = pickle.loads(cases.PICKLE.read_bytes()), cases.results()
    for name, value in opened.items():
        assert type(value) is type(fresh[name])
        if name != "stream":
            assert_extends(cases.members(value), RELEASED["python"]["members"][name], name)
        if isinstance(value, sower.Result):
            assert_same_result(value, fresh[name], has_plan=name != "stream")
    assert float(opened["divergence"]) == pytest.approx(float(fresh["divergence"]), abs=1e-6)
    assert_same_result(opened["divergence"].across, fresh["divergence"].across)
    assert opened["mixture"].assignments().tolist() == fresh["mixture"].assignments().tolist()
    assert_allclose(opened["deconvolve"].posterior(), fresh["deconvolve"].posterior(), atol=1e-3)
    assert_allclose(opened["gradients"].source, fresh["gradients"].source, atol=1e-4)
    assert_allclose(opened["entries"].masses, fresh["entries"].masses, atol=1e-4)
