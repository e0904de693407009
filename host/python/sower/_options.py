"""The keywords that every solver takes."""

import math
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from sower._arrays import as_column, as_floats, on_host, view

# By the id of each Progress whose callback is running. A Progress itself stays plain data.
_FETCHERS: dict[int, Callable[[], NDArray[np.float64]]] = {}


@dataclass(frozen=True)
class Progress:
    """How far a solve has come. A `progress` function is called with each.

    Attributes:
        objective: the dual value, which approaches the minimum from below.
        error: what `Result.error` would be if the solve ended here.
        certified: whether `error` is a proven bound rather than an estimate.
        gradient_norm: the Euclidean norm of the dual's gradient, which is the marginals' errors.
        iterations: sweeps so far; for sgd, batches; in a batch, the problems finished.
        samples: the random draws so far.
        pair_evaluations: the costs evaluated so far. A pair counts each time.
        seconds: the wall-clock time since the solve began.
        tolerance: the goal for `error`.
        heartbeat: True in the middle of a long step, when the only news is the time and the counts.
    """

    objective: float
    error: float
    certified: bool
    gradient_norm: float
    iterations: int
    samples: int
    pair_evaluations: int
    seconds: float
    tolerance: float
    heartbeat: bool

    @property
    def weights(self) -> NDArray[np.float64]:
        """nu as of the last report, or the prior before the first. Ask within the callback."""
        fetch = _FETCHERS.get(id(self))
        if fetch is None:
            raise ValueError("a Progress has its weights only until its callback returns")
        return fetch()


class Options(TypedDict, total=False):
    """The keywords that every solver takes.

    Attributes:
        method: "sgd" is the paper's; "auto" picks among it, "sinkhorn" and "multiscale".
        device: "auto", "cpu", "cuda" or "cuda:N". By default, that of the arrays. One that is named
            never falls back.
        stream: a cudaStream_t that orders the work, as an integer. It must outlive the result.
        precision: the arithmetic of each pair, "auto", "f32", "f64" or "tf32".
        tolerance: on the result's `error`. By default 1e-10 up to 2^26 pairs, then 1e-4; 1e-3 for
            sgd. A deconvolution at eta 0 has 1e-8 if it is that large, or has no support. Setting
            it drops the demand that the objective be within 0.1%, or a divergence within 1%.
        certify: end with an exact check over all pairs, which is a proof where one is known.
        max_seconds: stop short after this much wall-clock time.
        max_iterations: stop short after this many sweeps; for sgd, batches.
        max_samples: stop short after this many of sgd's draws.
        seed: keys the draws of sgd and multiscale, and the folds of cross-validation. By default 0.
        threads: how many to use on the CPU. 0, the default, takes every core.
        memory_budget: the bytes that sweeps may spend on storing costs, where that is quicker than
            computing them again. By default 2^30; 0 stores none.
        step: sgd's update. "log", the default, has nothing to tune; "inverse" and "sqrt" are the
            paper's additive steps, C / t and C / sqrt(t). This and the next four imply sgd.
        step_scale: the step's constant C. By default the log step chooses it from the problem, and
            the additive steps take epsilon.
        block: how many of sgd's draws are crossed. 1 is the paper's method, and by default the log
            step grows it.
        batch_size: sgd's samples a launch. With an additive step, 1 is the paper's sequential form.
        report_every: sgd's batches between reports.
        skip_tiles: False implies sinkhorn, and makes it evaluate every pair.
        warm_start: an earlier result on as many points, or its potentials. A divergence also takes
            an earlier Divergence.
        progress: True shows a bar. A function is called with each Progress, and cancels the solve
            by returning "cancel".
        checkpoint: a file to save the solver's state to as it runs.
        checkpoint_every: the seconds between saves. By default 1, or more if saving is slow.
        resume: continue from the checkpoint, if there is one. It must be of the same problem.
    """

    method: Literal["auto", "sgd", "sinkhorn", "multiscale"]
    device: str
    stream: int
    precision: Literal["auto", "f32", "f64", "tf32"]
    tolerance: float | None
    certify: bool
    max_seconds: float | None
    max_iterations: int | None
    max_samples: int | None
    seed: int
    threads: int
    memory_budget: int | float
    step: Literal["log", "inverse", "sqrt"]
    step_scale: float | None
    block: int | None
    batch_size: int | None
    report_every: int | None
    skip_tiles: bool
    warm_start: Any
    progress: bool | Callable[[Progress], object] | None
    checkpoint: "str | os.PathLike[str] | None"
    checkpoint_every: float | None
    resume: bool


_KEYWORDS = frozenset(Options.__annotations__)
_DEVICE = re.compile(r"auto|cpu|cuda(:\d+)?")
METHODS = ("auto", "sgd", "sinkhorn", "multiscale")
_CHOICES = {
    "method": METHODS,
    "precision": ("auto", "f32", "f64", "tf32"),
    "step": ("log", "inverse", "sqrt"),
}
_OF_SGD = ("step", "step_scale", "block", "batch_size", "report_every")
_COUNTS = ("max_iterations", "max_samples", "block", "batch_size", "report_every", "memory_budget")


class Bar:
    """One line that rewrites itself, which terminals and notebooks both understand."""

    def __init__(self, problems: int | None = None) -> None:
        """A batch has `problems`, and its bar counts those that are finished."""
        self._problems = problems
        self._first_error = math.nan
        self._shown_at = -math.inf
        self._line = ""

    def __call__(self, progress: Progress) -> None:
        error, goal = progress.error, progress.tolerance
        done = 1.0 if error <= goal else 0.0
        if goal < error < math.inf:
            if math.isnan(self._first_error):
                self._first_error = error
            # The error falls about geometrically, so the bar follows its logarithm.
            done = math.log(self._first_error / error) / math.log(self._first_error / goal)
        news = f"error {error:7.1e} (goal {goal:.0e})"
        if self._problems:
            done = progress.iterations / self._problems
            news = f"{progress.iterations} of {self._problems} problems"
        bar = "#" * int(20 * max(done, 0))
        self._line = f"[{bar:-<20}] {progress.seconds:6.1f} s  {news}"
        if progress.seconds >= self._shown_at + 0.1:
            self._shown_at = progress.seconds
            print("\r" + self._line, end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._line:
            print("\r" + self._line, file=sys.stderr, flush=True)


def _tell(listener: Callable[[Progress], object], fields: dict[str, Any], fetch: Any) -> bool:
    """Returns whether the listener cancels."""
    progress = Progress(**fields)
    _FETCHERS[id(progress)] = fetch
    try:
        return listener(progress) == "cancel"
    finally:
        del _FETCHERS[id(progress)]


def _imply_method(given: dict[str, Any], compared: Sequence[str] | None) -> None:
    """An option of one method chooses that method, and is refused beside another."""
    needs = [(key, "sgd") for key in _OF_SGD if key in given]
    if not given.get("skip_tiles", True):
        needs.append(("skip_tiles=False", "sinkhorn"))
        if given.get("method") == "auto":
            del given["method"]
    for option, method in needs:
        if compared is not None:
            if method not in compared:
                raise ValueError(f"{option} has no effect without {method!r} among the methods")
        elif given.setdefault("method", method) != method:
            raise ValueError(f"{option} has no effect without method={method!r}")


def for_core(
    options: Mapping[str, Any], gpu: int | None, bar: Bar, compared: Sequence[str] | None = None
) -> dict[str, Any]:
    """`gpu` is the device that the arrays are on, and `compared` the methods of a comparison."""
    if unknown := options.keys() - _KEYWORDS:
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unexpected keyword {min(unknown)!r}; the options are {known}")
    given = {key: value for key, value in options.items() if value is not None}
    for key, choices in _CHOICES.items():
        if key in given and given[key] not in choices:
            raise ValueError(f"{key} is {given[key]!r}; it must be one of {', '.join(choices)}")
    for key in _COUNTS:
        if key in given and isinstance(given[key], float) and given[key].is_integer():
            given[key] = int(given[key])
    if given:
        _imply_method(given, compared)

    device = str(given.get("device", "auto"))
    if not _DEVICE.fullmatch(device):
        raise ValueError(f"device is {device!r}; it must be auto, cpu, cuda or cuda:N")
    given["device"], _, ordinal = device.partition(":")
    given["ordinal"] = int(ordinal or gpu or 0)

    if "checkpoint" in given:
        given["checkpoint"] = os.fspath(given["checkpoint"])
    elif given.get("resume") or "checkpoint_every" in given:
        raise ValueError("resume and checkpoint_every need checkpoint=FILE")
    if "warm_start" in given:
        pair = getattr(given["warm_start"], "potentials", given["warm_start"])
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise ValueError("warm_start must be a result, or a pair of potentials")
        on_cpu = (on_host(as_floats(side, "warm_start")) for side in pair)
        given["warm_start"] = [view(as_column(side, "warm_start")) for side in on_cpu]
    listener = bar if given.get("progress") is True else given.get("progress")
    given["listener"] = partial(_tell, listener) if listener else None
    return given
