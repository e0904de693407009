"""The tables whose rows are each one figure of one case."""

import math
from typing import NamedTuple

from bench.report.cells import PROJECTED, at_least, at_most, number, seconds, table
from bench.report.results import Results
from bench.report.sampling import SGD_TARGETS


class Figure(NamedTuple):
    case: str
    key: str
    words: str
    least: float = -math.inf
    most: float = math.inf

    def result(self, value: float) -> str:
        mark = PROJECTED * self.key.startswith("projected")
        if self.key.endswith("seconds") and math.isinf(self.most):
            return seconds(value)
        if self.key == "log_likelihood":
            return f"{value:.6f}"
        if math.isfinite(self.most):
            return at_most(value, self.most, mark)
        return at_least(value, self.least, mark)

    def target(self) -> str:
        bound = self.most if math.isfinite(self.most) else self.least
        if math.isinf(bound):
            return ""
        text = number(bound) if bound >= 1e6 else f"{bound:g}"
        return f"{'≤' if bound == self.most else '≥'} {text}"


JOBS = (
    Figure("estimator", "seconds", "the command on 8,192 points, d = 3, proven to 1e-10"),
    Figure("estimator", "speedup", "over POT's solve alone", least=15),
    Figure("estimator", "megabytes", "MB", most=100),
    Figure("python_calls", "small_seconds", "100 x 100 points from Python"),
    Figure("python_calls", "small_speedup", "over POT", least=1),
    Figure("small_solves", "seconds", "64 points from Python, proven to 1e-10"),
    Figure("small_solves", "over_numpy", "times the time of ten sweeps in NumPy", most=1.5),
    Figure("small_solves", "default_epsilon_over_numpy", "at the default `epsilon`", most=2),
    Figure("small_solves", "transport_over_numpy", "for transport"),
    Figure("skipping/cpu", "seconds", "2^17 points, d = 2, `epsilon` 1e-4, proven to 1e-8"),
    Figure("skipping/cpu", "speedup", "over dense sweeps", least=10),
    Figure("barycenter", "seconds", "four 256 x 256 shapes, to 1e-4"),
    Figure("barycenter", "projected_speedup", "over POT's log form", least=10),
    Figure("barycenter", "speedup_over_plain_form", "over POT's plain form", least=10),
    Figure("deconvolution/cpu", "seconds", "10^6 observations on 300 points, to a gap of 1e-6"),
    Figure("deconvolution/cpu", "projected_speedup", "over EM, stopped at 10^5 steps", least=20),
    Figure("tables", "seconds", "reading a CSV file of 10^6 rows"),
    Figure("tables", "speedup", "over pandas", least=1),
    Figure("galaxies", "log_likelihood", "a deconvolution's log-likelihood"),
    Figure("cities", "seconds", "haversine, `epsilon` 10, `eta` 1000, proven"),
    Figure("cities", "mass_that_pot_keeps", "the share of the mass that POT keeps"),
    Figure("cytometry", "seconds", "class proportions from all the T cells"),
    Figure("cytometry", "speedup", "over CytOpT", least=2),
    Figure("cytometry", "l1_from_gating", "L1 distance from the manual gating", most=0.12),
    Figure("cytometry", "cytopt_l1_from_gating", "the same for CytOpT"),
)
KERNELS = (
    Figure("softmin/d3/cpu", "pairs_per_second", "pairs a second, on one core"),
    Figure("softmin/d3/cpu", "share_of_bare_loop", "share of a bare exp2 loop's rate", least=0.6),
    Figure("softmin/d3/cpu", "two_thread_speedup", "speed-up on two threads", least=1.8),
    Figure("softmin/d64/cpu", "pairs_per_second", "pairs a second, on one core"),
    Figure("softmin/d64/cpu", "share_of_sgemm", "share of OpenBLAS's sgemm's rate", least=0.5),
    Figure("sgd_steps/cpu", "samples_per_second", "single pairs a second, on one core"),
    Figure("sgd_steps/cpu", "times_the_reference", "over the scalar reference", least=4),
    *(
        figure
        for case in (f"crossed_draws/d{dimension}/cpu" for dimension in (3, 8, 64))
        for figure in (
            Figure(case, "pairs_per_second", "pairs a second"),
            Figure(case, "share_of_dense_rate", "share of a dense pass's rate", least=0.4),
        )
    ),
    Figure(
        "heavy_point/cpu", "slowdown_at_block_1", "times the time, if one point has half the mass"
    ),
    Figure("heavy_point/cpu", "slowdown_at_block_128", "the same in blocks of 128"),
    Figure("grid/cpu", "times_the_cloud", "a pass over 512 x 512 pixels, over dense", least=100),
    Figure("ranks", "efficiency", "the efficiency of two MPI ranks of one thread", least=0.85),
    Figure("ranks", "source_memory_ratio", "a rank's share of the memory for the source"),
)
GPU = (
    Figure("softmin/d3/cuda", "pairs_per_second", "pairs a second", least=2.5e12),
    Figure("sgd_steps/cuda", "samples_per_second", "single pairs a second", least=5e9),
    Figure("crossed_draws/d3/cuda", "pairs_per_second", "pairs a second", least=1e12),
    *(
        Figure(f"sgd_million_points/d{d}/cuda", "projected_speedup", "over Sinkhorn", least=target)
        for d, target in SGD_TARGETS.items()
    ),
    Figure("million_points/d3/cuda", "seconds", "seconds of `multiscale`", most=0.02),
    Figure("small_batch/cuda", "lead_over_loop", "1,000 small problems, over a loop", least=2),
)


def _table(run: Results, figures: tuple[Figure, ...], absent: str = "") -> str:
    """A case that did not run has no rows, unless there is a word for that."""
    rows, last = [], ""
    for figure in figures:
        found = run.figures.get(figure.case)
        if found or absent:
            name = f"`{figure.case.removesuffix('/cpu')}`" * (figure.case != last)
            result = figure.result(found[figure.key]) if found else absent
            rows.append((name, figure.words, result, figure.target()))
            last = figure.case
    return table("Case | Figure | Result | Target", rows)


def whole_jobs(run: Results) -> list[str]:
    return [_table(run, JOBS)]


def kernels(run: Results) -> list[str]:
    return [_table(run, KERNELS)]


def gpu(run: Results) -> list[str]:
    return [
        "The targets are for an H100. [`./run gpu-check`](architecture.md#checking-a-gpu) measures"
        " them.",
        _table(run, GPU, absent="not run on a GPU"),
    ]
