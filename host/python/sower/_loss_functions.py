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
        """min over nu of OT_epsilon(source, nu) + eta KL(nu | prior); see `sower.estimate`."""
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
        """OT_epsilon between two measures; see `sower.transport`."""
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

        A call starts from the last one with the same shapes and settings, and keeps any term that
        has not changed. Within the tolerance, its result then depends on that call. `reuse=False`
        gives the same digits every time, and holds nothing.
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
        """The barycenter's objective; see `sower.barycenter`. A batch shares its `theta`."""
        arrays = (sources, support, source_weights, prior)
        settings = {**options, "theta": theta}
        return self.evaluate(barycenter_request(arrays, cost, settings, epsilon=epsilon, eta=eta))
