"""Why a solve stopped short, and what to do about it."""

import math
from collections.abc import Mapping
from typing import Any

from sower._results import Divergence, Result

_LIMITS = {
    "max_seconds": "time ran out",
    "max_iterations": "its iterations ran out",
    "max_samples": "its samples ran out",
}


def _of_objective(result: Result, divergence: Divergence | None) -> str:
    """For a solve whose `error` is within the tolerance."""
    what, share, value, error = (
        ("objective", "0.1%", result.objective, result.objective_error)
        if divergence is None
        else ("divergence", "1%", divergence.value, divergence.objective_error)
    )
    more = f"raise {result.status}, or " if result.status in _LIMITS else ""
    return (
        f"objective_error is {error:.3g}, over {share} of the {what} {value:.3g}; "
        f"{more}set tolerance={result.tolerance:.3g}, which drops the demand on the {what}"
    )


def _of_status(result: Result, options: Mapping[str, Any]) -> str:
    reachable = result.status == "stalled" and 0 < result.error < math.inf
    looser = f", or accept tolerance={2 * result.error:.2g}" if reachable else ""
    if result.status in _LIMITS:
        return f"{_LIMITS[result.status]}; raise {result.status}"
    if result.status == "cancelled":
        return "the progress callback cancelled it; to go on, pass this result as warm_start"
    if result.status == "diverged" and result.method == "sgd":
        return "the steps were too large; lower step_scale, or use method='sinkhorn'"
    if options.get("precision") in ("f32", "tf32"):
        return f"floats round too coarsely to go further; use precision='auto'{looser}"
    if result.method == "sgd":
        return f"the samples no longer lower the error; use method='sinkhorn'{looser}"
    return (
        "the error no longer falls, as when epsilon or eta is tiny beside the costs, or the "
        f"tolerance is finer than doubles can prove; raise them{looser}"
    )


def explain_shortfall(
    result: Result, options: Mapping[str, Any], divergence: Divergence | None = None
) -> str:
    """`result` may be a part of `divergence`."""
    only_objective = (
        result.error <= result.tolerance
        and options.get("tolerance") is None
        and result.status != "cancelled"
        and (divergence is not None or result.objective_error > 1e-3 * abs(result.objective))
    )
    reason = _of_objective(result, divergence) if only_objective else _of_status(result, options)
    return (
        f"stopped short ({result.status}) with error {result.error:.3g} "
        f"and tolerance {result.tolerance:.3g}: {reason}"
    )
