"""The four losses, for any library that can differentiate a Request."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sower._losses import Request, barycenter_request, pair_request
from sower._options import Options

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Losses:
    evaluate: Callable[[Request], Any]

    def estimate_loss(
        self,
        source: Any,
        support: Any,
        source_weights: Any = None,
        prior: Any = None,
        *,
        epsilon: Any,
        eta: Any = None,
        cost: str = "sqeuclidean",
        cost_matrix: Any = None,
        **options: Unpack[Options],
    ) -> Any:
        """min over nu of OT_epsilon(source, nu) + eta KL(nu | prior); see `sower.estimate`.

        Args:
            source, support: points, one a row. The loss has gradients in both.
            source_weights, prior: their weights, with gradients too; uniform if left out.
            epsilon: the plan's blur, in the cost's units. It has no default, and no gradient.
            eta: the prior's pull; by default 2 epsilon.
            cost: the name of a metric, as in `sower.estimate`. A function is refused.
            cost_matrix: in the place of points, which must then be None. Its gradient is the plan.
            options: see `sower.Options`.
        """
        arrays = (source, support, source_weights, prior, cost_matrix)
        return self.evaluate(
            pair_request("estimate", arrays, cost, options, epsilon=epsilon, eta=eta)
        )

    def transport_loss(
        self,
        source: Any,
        support: Any,
        source_weights: Any = None,
        prior: Any = None,
        *,
        epsilon: Any,
        cost: str = "sqeuclidean",
        cost_matrix: Any = None,
        relax_source: Any = None,
        relax_support: Any = None,
        **options: Unpack[Options],
    ) -> Any:
        """OT_epsilon between two measures; see `sower.transport`.

        Args:
            source, support: points, one a row. The loss has gradients in both.
            source_weights, prior: their weights, with gradients too; uniform if left out.
            epsilon: the plan's blur, in the cost's units. It has no default, and no gradient.
            cost: the name of a metric, as in `sower.estimate`. A function is refused.
            cost_matrix: in the place of points, which must then be None. Its gradient is the plan.
            relax_source, relax_support: KL penalties on the marginals, as in `sower.transport`.
            options: see `sower.Options`.
        """
        arrays = (source, support, source_weights, prior, cost_matrix)
        sides = {"relax_source": relax_source, "relax_support": relax_support}
        return self.evaluate(
            pair_request("transport", arrays, cost, options, epsilon=epsilon, **sides)
        )

    def divergence_loss(
        self,
        source: Any,
        support: Any,
        source_weights: Any = None,
        prior: Any = None,
        *,
        epsilon: Any,
        cost: str = "sqeuclidean",
        relax_source: Any = None,
        relax_support: Any = None,
        reuse: bool = True,
        **options: Unpack[Options],
    ) -> Any:
        """The Sinkhorn divergence, which is 0 between equal measures.

        Args:
            source, support: points, one a row. The loss has gradients in both.
            source_weights, prior: their weights, with gradients too; uniform if left out.
            epsilon: the plan's blur, in the cost's units. It has no default, and no gradient.
            cost: the name of a metric, as in `sower.estimate`. A function is refused.
            relax_source, relax_support: KL penalties on the marginals, as in `sower.transport`.
            reuse: start from the last call with the same shapes and settings, and keep any term
                that has not changed. Within the tolerance, the result then depends on that call.
                False gives the same digits every time, and holds nothing.
            options: see `sower.Options`.
        """
        arrays = (source, support, source_weights, prior, None)
        sides = {"relax_source": relax_source, "relax_support": relax_support}
        return self.evaluate(
            pair_request("divergence", arrays, cost, options, reuse, epsilon=epsilon, **sides)
        )

    def barycenter_loss(
        self,
        sources: Sequence[Any],
        support: Any,
        source_weights: Sequence[Any] | None = None,
        prior: Any = None,
        *,
        epsilon: Any,
        eta: Any = None,
        theta: Any = None,
        cost: str = "sqeuclidean",
        **options: Unpack[Options],
    ) -> Any:
        """The barycenter's objective; see `sower.barycenter`.

        Args:
            sources: an array of points for each input. The loss has gradients in each.
            support: the barycenter's points, with gradients too. It cannot be left out.
            source_weights, prior: an array or None for each input, and the support's weights.
            epsilon: the plan's blur, in the cost's units. It has no default, and no gradient.
            eta: the prior's pull; by default 2 epsilon.
            theta: one weight for each source; equal if left out. A batch shares it.
            cost: the name of a metric, as in `sower.estimate`. A function is refused.
            options: see `sower.Options`.
        """
        arrays = (sources, support, source_weights, prior)
        settings = {**options, "theta": theta}
        return self.evaluate(barycenter_request(arrays, cost, settings, epsilon=epsilon, eta=eta))
