"""What `record.py` runs on a release, and tests/python/test_released.py on every later build.

The stored files belong to these exact problems and commands, so add to them and change none.
"""

import inspect
import json
import re
import subprocess
import typing
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sower

DATA = Path(__file__).resolve().parents[1] / "data/first-release"
INTERFACE = DATA / "interface.json"
PICKLE = DATA / "results.pickle"


def cloud(count: int, seed: int) -> NDArray[np.float64]:
    """NumPy keeps RandomState's bits fixed, and a checkpoint's fingerprint needs them."""
    return np.random.RandomState(seed).random_sample((count, 2))


def skewed(count: int, seed: int) -> NDArray[np.float64]:
    return cloud(count, seed) * cloud(count, seed + 100)


def from_draws(**options: Any) -> sower.Result:
    draw = np.random.RandomState(5).random_sample
    return sower.estimate_stream(
        lambda count: draw((count, 2)) * draw((count, 2)), Y, epsilon=0.05, eta=0.1, **options
    )


X, Y = skewed(60, 1), cloud(40, 2)
LABELS = (3 * Y[:, 0]).astype(int)
SINKHORN: dict[str, Any] = {"method": "sinkhorn"}

# By the name of its file: a solve, and the options that it was saved with.
CHECKPOINTS: dict[str, tuple[Callable[..., sower.Result], dict[str, Any]]] = {
    "sinkhorn": (partial(sower.estimate, X, Y, epsilon=0.01, eta=0.2), SINKHORN),
    "scaling": (partial(sower.transport, X, Y, epsilon=0.0005), SINKHORN | {"tolerance": 1e-6}),
    "multiscale": (
        partial(sower.estimate, skewed(5000, 3), cloud(2000, 4), epsilon=0.01, eta=0.02),
        {"method": "multiscale", "tolerance": 3e-5},
    ),
    "sgd": (
        partial(sower.estimate, X, Y, epsilon=0.05, eta=0.1),
        {"method": "sgd", "seed": 5, "tolerance": 1e-4},
    ),
    "barycenter": (
        partial(sower.barycenter, [X, 1 - X[:50]], Y, epsilon=0.02, eta=0.04, theta=[1, 2]),
        SINKHORN,
    ),
    "mixture": (partial(sower.mixture, X, Y, LABELS, epsilon=0.02, eta=0.04), SINKHORN),
    "likelihood": (partial(sower.deconvolve, X, 0.1, Y), {}),
    "chunks": (partial(sower.estimate_stream, [X[:25], X[25:]], Y, epsilon=0.01, eta=0.2), {}),
    "draws": (from_draws, {"tolerance": 1e-4}),
}


def checkpoint_file(name: str) -> Path:
    return DATA / f"{name}.checkpoint"


def answer(name: str) -> sower.Result:
    """A close solve from a cold start. Draws have no exact answer, and give an estimate."""
    solve, options = CHECKPOINTS[name]
    close = {"tolerance": 1e-5} if name == "draws" else {"tolerance": 1e-10}
    return solve(**close, **(SINKHORN if "method" in options else {}), device="cpu")


def results() -> dict[str, Any]:
    """One of each kind of value that a caller gets back and can pickle."""
    x, y = X[:6], Y[:4]
    shared: dict[str, Any] = {"epsilon": 0.1, "device": "cpu"}
    heard: list[sower.Progress] = []
    fit = sower.estimate(x, y, progress=heard.append, **shared)
    return {
        "estimate": fit,
        "cost_matrix": sower.estimate(cost_matrix=x @ y.T, **shared),
        "transport": sower.transport(x, y, **shared),
        "barycenter": sower.barycenter([x, 1 - x], y, **shared),
        "deconvolve": sower.deconvolve(x, 0.2, y, device="cpu"),
        "mixture": sower.mixture(x, y, ["b", "a", "b", "a"], **shared),
        "stream": sower.estimate_stream([x[:3], x[3:]], y, **shared),
        "divergence": sower.sinkhorn_divergence(x, y, **shared),
        "gradients": fit.gradients(),
        "entries": fit.plan.top(1),
        "progress": heard[-1],
    }


def parameters(function: Callable[..., Any]) -> list[str]:
    """Each as its kind, then its name and default. What `*` and `**` are called does not matter."""
    return [
        one.kind.name
        if one.kind in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
        else f"{one.kind.name} {one.replace(annotation=one.empty)}"
        for one in inspect.signature(function).parameters.values()
    ]


def kind_of(value: Any) -> str:
    for base in type(value).__mro__:
        if base.__module__ in ("builtins", "numpy", "sower"):
            return base.__name__
    raise AssertionError("everything is an object")


def members(value: Any) -> dict[str, Any]:
    """A method's parameters, or an attribute's type. One that refuses this result is left out."""
    found: dict[str, Any] = {}
    for name in dir(value):
        operator = name in ("__matmul__", "__rmatmul__", "__float__")
        if (name.startswith("_") and not operator) or hasattr(tuple, name):
            continue
        try:
            member = getattr(value, name)
        except ValueError:
            continue
        found[name] = {"parameters": parameters(member)} if callable(member) else kind_of(member)
    return found


def exports(module: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in module.__all__:
        value = getattr(module, name)
        if not inspect.isclass(value):
            found[name] = {"parameters": parameters(value)}
            continue
        found[name] = {"bases": [base.__name__ for base in value.__mro__[1:-1]]}
        if hasattr(value, "__match_args__"):
            found[name]["fields"] = list(value.__match_args__)
    return found


def python_interface() -> dict[str, Any]:
    values = results()
    choices = {
        name: list(typing.get_args(hint)) if typing.get_origin(hint) is typing.Literal else []
        for name, hint in typing.get_type_hints(sower.Options).items()
    }
    return {
        "exports": exports(sower),
        "options": choices,
        "types": {name: kind_of(value) for name, value in values.items()},
        "members": {name: members(value) for name, value in values.items()}
        | {"plan": members(values["estimate"].plan)},
        "reports": {
            name: {key: kind_of(item) for key, item in value.report.items()}
            for name, value in values.items()
            if isinstance(value, sower.Result)
        },
    }


def torch_interface() -> dict[str, Any]:
    import sower.torch

    return exports(sower.torch)


def run(words: str, folder: Path) -> subprocess.CompletedProcess[str]:
    """Runs the program that the wheel's `sower` runs, which saves starting Python each time."""
    program = Path(sower.__file__).parent / "bin/sower"
    return subprocess.run(
        [program, *words.split()], cwd=folder, capture_output=True, text=True, check=False
    )


def write_inputs(folder: Path) -> None:
    tables = {
        "x.csv": ("u,v,w", np.c_[X[:6], 1 + np.arange(6) % 2]),
        "y.csv": ("u,v,w,group", np.c_[Y[:4], [1, 2, 2, 1], [0, 1, 1, 0]]),
        "costs.csv": ("", X[:6] @ Y[:4].T),
        "by_row.csv": ("p,q", X[6:12]),
        "by_column.csv": ("p,q", Y[4:8]),
    }
    for name, (header, rows) in tables.items():
        np.savetxt(folder / name, rows, "%.6g", delimiter=",", header=header, comments="")
    np.save(folder / "x.npy", X[:6])
    np.save(folder / "y.npy", Y[:4])


def flags(command: str, folder: Path) -> dict[str, list[str]]:
    """Each flag in the help, with the words that it lists as its values."""
    found: dict[str, list[str]] = {}
    for line in run(f"{command} --help", folder).stdout.splitlines():
        if listed := re.match(r" {2,6}(-[-\w]+(?:, ?-[-\w]+)*)(?: (\S+\|\S+))?", line):
            for flag in listed[1].split(","):
                found[flag.strip()] = listed[2].split("|") if listed[2] else []
    return found


def json_types(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: json_types(item) for key, item in value.items()}
    if isinstance(value, list):
        return {"array of": json_types(value[0])} if value else {}
    names = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
    return names[type(value)]


def outcome(words: str, folder: Path) -> dict[str, Any]:
    """The exit status, and the form of each file that the command writes into `out`."""
    (folder / "out").mkdir(exist_ok=True)
    found: dict[str, Any] = {"exit status": run(words, folder).returncode}
    for path in sorted((folder / "out").iterdir()):
        if path.suffix == ".json":
            found[path.name] = json_types(json.loads(path.read_text()))
        elif path.suffix in (".csv", ".mtx"):
            found[path.name] = {"header": path.read_text().splitlines()[0].split(",")}
        elif path.suffix == ".npy":
            found[path.name] = f"{np.load(path).dtype} {np.load(path).shape}"
        else:
            found[path.name] = path.read_bytes()[1:4].decode()
        path.unlink()
    return found


COMMANDS = ("", "estimate", "transport", "barycenter", "deconvolve", "mixture")
FILES = "--source x.csv --support y.csv --columns u,v --device cpu"
OUTPUTS = (
    "--report out/report.json --out out/weights.csv --trace out/trace.csv --map out/map.csv "
    "--plan out/plan.csv --top 1 --out-support out/support.csv"
)
GRADIENTS = "--source-gradient out/source-gradient.csv --support-gradient out/support-gradient.csv"
ARRAYS = "--source x.npy --support y.npy --epsilon 0.1 --device cpu"
REPORT = "--report out/report.json"
RUNS = (
    f"estimate {FILES} {OUTPUTS} {GRADIENTS} --epsilon 0.1 --source-weights w --prior w",
    f"transport {FILES} {OUTPUTS} {GRADIENTS} --epsilon 0.1 --divergence",
    f"barycenter {FILES} {OUTPUTS} --source x.csv --epsilon 0.1 --theta 1,2 --debiased --input 2",
    f"deconvolve {FILES} {OUTPUTS} --sigma 0.2 --posterior out/posterior.csv",
    f"mixture {FILES} {OUTPUTS} --labels group --class-prior 1,2 --assignments out/classes.csv",
    f"mixture {ARRAYS} {REPORT} --components by_column.csv --assignments out/shares.npy",
    f"estimate {FILES} {REPORT} --out out/weights.csv --epsilon 0.1 --eta 0.4,0.2",
    f"estimate {ARRAYS} --eta 0.4,0.2 --out out/weights.npy --plan out/plan.npy --exact-plan",
    f"estimate {ARRAYS} --out out/weights.csv --plan out/plan.mtx --threshold 0.01",
    f"estimate {ARRAYS} --out out/weights.npy --plan out/plan.csv --samples 5 --plot out/plot.png",
    f"estimate {ARRAYS} --product out/product.csv --times by_column.csv --cost manhattan",
    f"estimate {ARRAYS} --product out/product.npy --transposed-times by_row.csv --precision f64",
    f"estimate {ARRAYS} --map out/map.npy --map-points y.npy --method sinkhorn --dense-sweeps",
    f"estimate {ARRAYS} {REPORT} --free-support --out-support out/support.npy --max-seconds 60",
    f"estimate {ARRAYS} {REPORT} --stream 3 --threads 1 --quiet",
    f"estimate {ARRAYS} {REPORT} --method multiscale --certify --tolerance 1e-6",
    f"estimate {ARRAYS} --checkpoint out/state --checkpoint-every 5 --resume",
    f"estimate --cost-matrix costs.csv {REPORT} --out out/weights.csv --device cpu",
    f"estimate {FILES} --support-columns u,v --header yes --delimiter comma --decimal point "
    "--drop-missing --image-as colors",
    f"estimate {ARRAYS} {REPORT} --step sqrt --step-scale 1 --batch-size 4 --report-every 2 "
    "--seed 3 --max-samples 16 --tolerance 1e-12",
    f"estimate {ARRAYS} {REPORT} --max-iterations 1",
    f"estimate {ARRAYS} --eta -1",
    f"estimate {ARRAYS} --no-such-flag",
    "estimate --source absent.csv --support y.npy",
    "estimate --source x.npy --support y.npy --device cuda:999",
    "--version",
    "--help",
    "",
)


def command_interface(folder: Path) -> dict[str, Any]:
    write_inputs(folder)
    return {
        "flags": {command: flags(command, folder) for command in COMMANDS},
        "runs": {words: outcome(words, folder) for words in RUNS},
    }
