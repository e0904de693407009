"""Living in a Python process: threads, signals, forks, pickles, pictures and the command."""

import json
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sower

ENDLESS = {"method": "sgd", "tolerance": 1e-15, "max_seconds": 60}


def run_python(code):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=120, check=True
    ).stdout


def test_the_gil_is_released_and_a_callback_cancels(clouds):
    started, other_thread_ran = threading.Event(), threading.Event()

    def listen(progress):
        started.set()
        return "cancel" if other_thread_ran.is_set() else None

    # Python would otherwise hand the GIL over inside the callback.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    threading.Thread(target=lambda: started.wait() and other_thread_ran.set()).start()
    with pytest.warns(sower.ConvergenceWarning):
        fit = sower.estimate(*clouds, progress=listen, **ENDLESS)
    sys.setswitchinterval(interval)
    assert fit.status == "cancelled"


def test_ctrl_c_raises_keyboard_interrupt():
    code = f"""
import os, signal, threading, time, numpy, sower
signal.signal(signal.SIGINT, signal.default_int_handler)
x = numpy.random.rand(5000, 3)
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
start = time.time()
try:
    sower.estimate(x, x, **{ENDLESS})
except KeyboardInterrupt:
    when = "before the limit" if time.time() - start < 30 else "late"
    print(when, sower.estimate(x[:9], x).status)
"""
    assert run_python(code) == "before the limit converged\n"


def test_beside_torch_and_after_a_fork():
    pytest.importorskip("torch")
    code = """
import multiprocessing, numpy, torch, sower
x = numpy.random.default_rng(0).random((2000, 3))
threads = torch.get_num_threads()
torch.ones(500, 500) @ torch.ones(500, 500), x @ x.T
def solve(_):
    return sower.estimate(x, x[::-1], threads=2, device="cpu")
here = solve(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(all((fit.weights == here.weights).all() for fit in pool.map(solve, range(2))))
print(torch.get_num_threads() == threads)
"""
    assert run_python(code) == "True\nTrue\n"


def test_the_bar(clouds, capsys):
    sower.estimate(*clouds, progress=True)
    assert capsys.readouterr().err.split("\r")[-1].startswith("[" + "#" * 20 + "]")


def results_of_every_kind():
    x, y = np.array([[0.0], [0.3], [1.0]]), np.array([[0.0], [0.6], [1.0], [1.2]])
    return [
        sower.estimate(x, y, [3, 1, 1], epsilon=0.1),
        sower.estimate(x, y[:2], epsilon=0.1, free_support=True),
        sower.transport(cost_matrix=np.abs(x - y.T), epsilon=0.2),
        sower.barycenter([x, y], theta=[1, 2], epsilon=0.1, debiased=True),
        # On the grid that the stored one chose.
        sower.deconvolve(x, [0.2, 0.3, 0.2], np.linspace(0, 1, 81)),
        sower.mixture(x, y, ["a", "b", "b", "a"], epsilon=0.1),
    ]


def assert_alike(opened, fresh):
    assert type(opened) is type(fresh)
    assert (opened.status, opened.method) == (fresh.status, fresh.method)
    assert opened.transport_cost == pytest.approx(fresh.transport_cost, abs=1e-4)
    assert_allclose(opened.weights, fresh.weights, atol=1e-4)
    assert_allclose(opened.plan_of(0).dense(), fresh.plan_of(0).dense(), atol=1e-4)


def test_pickles_keep_the_result_and_its_plan():
    for fit in results_of_every_kind():
        opened = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(fit))))
        assert_array_equal(opened.weights, fit.weights)
        assert_array_equal(opened.support, fit.support)
        assert repr(opened) == repr(fit)
        assert_alike(opened, fit)
    assert opened.assignments().tolist() == fit.assignments().tolist()


def test_a_pickle_of_each_format_opens(root):
    stored = pickle.loads((root / "tests/data/pickles/format1.pickle").read_bytes())
    for opened, fresh in zip(stored, results_of_every_kind(), strict=True):
        assert_alike(opened, fresh)
        assert opened.objective_error == opened.report["objective_error"] == np.inf


def test_plots(clouds):
    for fit in [*results_of_every_kind(), sower.estimate(*clouds)]:
        axes = fit.plot()
        assert axes.patches or axes.collections


def test_the_command_is_installed_and_needs_no_build_dependency(tmp_path):
    (tmp_path / "x.csv").write_text("0\n1\n")
    command = [
        Path(sys.executable).parent / "sower",
        "transport",
        "--source",
        "x.csv",
        "--support",
        "x.csv",
    ]
    subprocess.run([*command, "--report", "r.json"], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "r.json").read_text())["version"] == sower.__version__
    package = Path(sower.__file__).parent
    for binary in (package / "bin/sower", sower._core.__file__):
        listed = subprocess.run(["ldd", binary], capture_output=True, text=True, check=True).stdout
        for name, _, path, *_ in (line.split() for line in listed.splitlines() if "=>" in line):
            is_system = name.split(".")[0] in (
                "libc",
                "libm",
                "libgcc_s",
                "libstdc++",
                "libdl",
                "librt",
                "libpthread",
            )
            assert is_system or os.path.realpath(path).startswith(str(package.resolve())), name
