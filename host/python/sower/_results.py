"""What the solvers return."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sower._arrays import Kind, on_host
from sower._call import Call
from sower._plan import Plan
from sower._plot import draw_bars, draw_measures

PICKLE_FORMAT = 1


class SowerWarning(UserWarning):
    """A setting makes the answer trivial or out of reach."""


class ConvergenceWarning(SowerWarning):
    """A solve stopped short of its tolerance, or of the accuracy that its objective needs."""


class Gradients(NamedTuple):
    """The objective's derivatives in the arrays as given, with epsilon and eta held fixed.

    For a barycenter, the inputs follow one another.

    Attributes:
        source: in each coordinate of each source point; None unless the cost is a metric.
        support: in each coordinate of each support point; None unless the cost is a metric.
        source_weights: in the weight of each source point.
        prior: in the weight of each support point; for a mixture, in the class prior.
    """

    source: Any
    support: Any
    source_weights: Any
    prior: Any


class Result:
    """A solved problem. The report's keys are its attributes, and `report` holds them all.

    It owns copies of the problem's arrays, and computes nothing from those that it hands out.
    A pickled result holds the problem's arrays, and opens with NumPy arrays. Its plan is then
    rebuilt on first use, by a solve that starts from the stored potentials.

    Attributes:
        status: why the solve ended. It is converged, max_seconds, max_iterations, max_samples,
            stalled, diverged or cancelled.
        objective: the problem's minimum, to within `objective_error`.
        objective_error: how far `objective` may be from the minimum, proven or estimated as
            `certified` says.
        error: how far the answer is from the exact one, in the sense of `error_kind`. Infinite, as
            gradient_norm is, if the solve was stopped before it could be measured.
        error_kind: what `error` measures. "kl_to_optimum" is the KL from the exact weights to
            these. For transport, "marginal_kl" is that of the plan's second marginal to its aim. At
            eta 0, "objective_gap" is the distance from the minimum, and for a free support
            "stationarity" is what one more move would gain, both over epsilon.
        certified: whether `error` is a proven bound rather than an estimate.
        gradient_norm: the Euclidean norm of the dual's gradient, which is the marginals' errors.
        iterations: sweeps; for sgd, batches; for a free support, moves.
        samples: the random draws that it took.
        pair_evaluations: the costs that it evaluated. A pair counts each time.
        seconds: the solve's wall-clock time; in a batch, the whole batch's.
        method: the solver that ran, such as "sinkhorn", "multiscale", "sgd", "newton" or "stream".
        device: where it ran, "cpu" or "cuda:N".
        precision: the widest arithmetic that the iterations used.
        epsilon: the plan's blur, as given or as chosen.
        eta: the prior's pull, as given or as chosen. Infinite for transport.
        tolerance: the goal for `error`, as given or by default.
        seed: that of the method's random draws.
        ranks: how many MPI ranks shared the solve, which in Python is 1.
        mass: the plan's total, which is 1 unless the transport is unbalanced.
        warnings: the text of the advice that the solve gave.
    """

    status: str
    objective: float
    objective_error: float
    error: float
    error_kind: str
    certified: bool
    gradient_norm: float
    iterations: int
    samples: int
    pair_evaluations: int
    seconds: float
    method: str
    device: str
    precision: str
    epsilon: float
    eta: float
    tolerance: float
    seed: int
    ranks: int = 1
    mass: float = 1.0
    warnings: list[str]

    def __init__(self, call: Call, solution: Any) -> None:
        self._call = call
        self._kind = call.kind()
        self._solution = solution
        self._take_summary(solution.summary())

    def _take_summary(self, summary: dict[str, Any]) -> None:
        self._summary = summary
        vars(self).update(summary, warnings=list(summary["warnings"]))

    def __repr__(self) -> str:
        bound = "<=" if self.certified else "~"
        return (
            f"<sower.{type(self).__name__} {self.status}: objective {self.objective:.8g}, "
            f"error {bound} {self.error:.2g}, {len(self._weights)} weights, "
            f"{self.method} on {self.device} in {self.seconds:.2g} s>"
        )

    @property
    def converged(self) -> bool:
        """The true error is at most the tolerance if certified, and three times it if not."""
        return self.status == "converged"

    @cached_property
    def _weights(self) -> Any:
        return self._solution.weights()

    @cached_property
    def weights(self) -> Any:
        """nu, in the support's order. For transport, the plan's second marginal; for a mixture,
        the proportions."""
        return self._kind.dress(self._weights.copy())

    @cached_property
    def _support(self) -> Any:
        given = self._call.fields["support"][0]
        moved = given is None or self._call.fields.get("free_support")
        return self._solution.support() if moved else on_host(given)

    @property
    def support(self) -> Any:
        """The support's points, as given or as the solver chose or moved them."""
        return self._kind.dress(None if self._support is None else self._support.copy())

    @cached_property
    def _potentials(self) -> tuple[Any, Any]:
        a, b = self._solution.potentials()
        return a, b

    @property
    def potentials(self) -> tuple[Any, Any]:
        """(a, b), for which the plan is mu_i beta_j exp((a_i + b_j - C_ij) / epsilon)."""
        a, b = self._potentials
        return self._kind.dress(a.copy()), self._kind.dress(b.copy())

    @cached_property
    def _solution(self) -> Any:
        """Reached only after unpickling."""
        if self._call.task.endswith("_stream"):
            raise ValueError("a stream's plan is not pickled, since its source is not held")
        # The stored point already has this error, so the solve ends at its first check.
        tolerance = max(self.tolerance, self.error if self.converged else 2 * self.error)
        if not np.isfinite(tolerance):
            tolerance = self.tolerance
        method = "multiscale" if self.method == "multiscale" else "auto"
        return self._call.run(
            {"warm_start": self._potentials, "tolerance": tolerance, "method": method}
        )

    @property
    def plan(self) -> Plan:
        """The plan, which is never stored. A barycenter has `plan_of`."""
        if len(self._call.fields["sources"]) > 1:
            raise ValueError("a barycenter has a plan for each input; use plan_of(k)")
        return self.plan_of(0)

    def plan_of(self, input: int) -> Plan:
        """The plan of one of a barycenter's inputs.

        Args:
            input: its position among the sources, counting from 0.
        """
        return Plan(self._solution.plan(input), self._kind, self._call, input)

    @cached_property
    def _parts(self) -> tuple[float, float, float]:
        transport_cost, plan_kl, prior_kl = self._solution.objective_parts()
        return transport_cost, plan_kl, prior_kl

    @property
    def transport_cost(self) -> float:
        """objective = transport_cost + epsilon * plan_kl + eta * prior_kl. It takes a pass."""
        return self._parts[0]

    @property
    def plan_kl(self) -> float:
        """KL(plan | mu x nu)"""
        return self._parts[1]

    @property
    def prior_kl(self) -> float:
        """KL(nu | prior)"""
        return self._parts[2]

    @property
    def report(self) -> dict[str, Any]:
        """The keys of the command line's report."""
        report = self._summary | {"warnings": list(self._summary["warnings"])}
        if self._call.task.endswith("_stream"):
            return report
        names = ("transport_cost", "plan_kl", "prior_kl")
        return report | dict(zip(names, self._parts, strict=True))

    def gradients(self) -> Gradients:
        """The objective's derivatives in the points and the weights."""
        return Gradients(*map(self._kind.dress, self._solution.gradients()))

    def plot(self, axes: Any = None) -> Any:
        """Draws the source and the result with matplotlib, and returns the axes.

        Args:
            axes: where to draw; a new figure if left out.
        """
        if self._support is None:
            return draw_bars(axes, self._title, range(len(self._weights)), self._weights)
        sources = self._call.fields["sources"]
        return draw_measures(axes, self._title, sources, self._support, self._weights)

    @property
    def _title(self) -> str:
        return f"{self.method}: {self.status}"

    def __getstate__(self) -> dict[str, Any]:
        fields = self._call.stored_fields()
        fields.pop("read", None)
        fields["support"] = (self._support, fields["support"][1])
        fields |= {"free_support": False, "epsilon": self.epsilon}
        return {
            "format": PICKLE_FORMAT,
            "task": self._call.task,
            "fields": fields,
            "names": self._call.stored_names(),
            "summary": self._summary,
            "weights": self._weights,
            "potentials": self._potentials,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > PICKLE_FORMAT:
            raise ValueError(f"this result is of format {state['format']}; it needs a newer sower")
        self._call = Call(state["task"], state["fields"], **state.get("names", {}))
        self._kind = Kind()
        self._weights = state["weights"]
        self._support = state["fields"]["support"][0]
        self._potentials = state["potentials"]
        self._take_summary({"objective_error": math.inf, "mass": 1.0} | state["summary"])


class Mixture(Result):
    """What `mixture` returns. Its `weights` are the proportions of `classes`."""

    @property
    def classes(self) -> Any:
        """The labels in ascending order, or a component matrix's column numbers."""
        return np.array(self._call.fields.get("classes", range(len(self._weights))))

    def assignments(self) -> Any:
        """For each source point, the label of the class that takes most of its mass."""
        labels = self.classes[self._solution.assignments()]
        return self._kind.dress(labels) if labels.dtype.kind in "biuf" else labels

    def memberships(self) -> Any:
        """For each source point, the share of its mass that each class takes."""
        return self._kind.dress(self._solution.memberships())

    def plot(self, axes: Any = None) -> Any:
        """Draws the proportions with matplotlib, and returns the axes.

        Args:
            axes: where to draw; a new figure if left out.
        """
        return draw_bars(axes, self._title, [str(label) for label in self.classes], self._weights)


@dataclass(frozen=True)
class Divergence:
    """What `sinkhorn_divergence` returns. `float()` gives its value.

    Attributes:
        value: OT(source, target) - OT(source, source) / 2 - OT(target, target) / 2. If it is
            unbalanced, it also has epsilon / 2 times the squared difference of the two totals.
        across: the transport from the source to the target.
        within_source: the transport from the source to itself.
        within_target: the transport from the target to itself.
    """

    value: float
    across: Result
    within_source: Result
    within_target: Result

    @property
    def objective_error(self) -> float:
        """How far `value` may be from the truth; proven if all three solves are certified."""
        within = self.within_source.objective_error + self.within_target.objective_error
        return self.across.objective_error + within / 2

    @property
    def converged(self) -> bool:
        """Whether all three solves converged. Unless a tolerance was set, `objective_error` is
        also within 1% of the value."""
        return all(part.converged for part in (self.across, self.within_source, self.within_target))

    def __float__(self) -> float:
        return self.value
