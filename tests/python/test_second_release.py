"""What the second release adds to the first. Additions pass; never edit a check to pass it."""

from pathlib import Path

import cases
import numpy as np
import pytest
from test_released import assert_extends

import sower

POINT = {"seconds": "number", "pair_evaluations": "integer"}
POINT |= dict.fromkeys(["true_error", "gradient_norm", "error"], "number")
RUN = {
    "method": "string",
    **dict.fromkeys(["points", "support_points", "dimension"], "integer"),
    **dict.fromkeys(["epsilon", "eta"], "number"),
    **dict.fromkeys(["device", "solver", "status"], "string"),
    "seconds": "number",
    "pair_evaluations": "integer",
    **dict.fromkeys(["true_error", "truth_bound", "seconds_to_tolerance"], "number"),
    "projected": "boolean",
    "warnings": {},
    "curve": {"array of": POINT},
}
REPORT = {"tolerance": "number", "cancelled": "boolean", "runs": {"array of": RUN}}
COMPARE_FLAGS = """
    --source --source-weights --support --prior --cost --cost-matrix --points --dimension --epsilon
    --eta --methods --tolerance --max-seconds --columns --support-columns --image-as --drop-missing
    --header --delimiter --decimal --device --precision --certify --max-iterations --seed --threads
    --dense-sweeps --step --step-scale --block --batch-size --batch --report-every --max-samples
    --out --report --plot --quiet
"""


def test_python() -> None:
    positional = ["source", "support", "source_weights", "prior", "epsilon", "eta"]
    keywords = ["points=None", "dimension=None", "methods=('sgd', 'sinkhorn', 'multiscale')"]
    keywords += ["cost='sqeuclidean'", "cost_matrix=None"]
    parameters = [f"POSITIONAL_OR_KEYWORD {name}=None" for name in positional]
    parameters += [f"KEYWORD_ONLY {keyword}" for keyword in keywords] + ["VAR_KEYWORD"]
    added = {
        "compare": {"parameters": parameters},
        "Comparison": {"fields": ["runs", "tolerance", "cancelled"]},
        "ComparedRun": {"fields": list(RUN)},
        "CurvePoint": {"fields": list(POINT)},
    }
    assert_extends(cases.exports(sower), added)
    race = sower.compare(points=20, methods=["sinkhorn"], device="cpu")
    assert_extends(cases.json_types(race.report), REPORT)
    assert_extends(cases.members(race), {"plot": {"parameters": []}})

    heard = []
    solve, _ = cases.CHECKPOINTS["sgd"]
    fit = solve(block=4, device="cpu", progress=lambda now: heard.append(now.weights))
    assert fit.method == "sgd" and heard[-1].shape == fit.weights.shape


def test_the_command(tmp_path: Path) -> None:
    assert set(COMPARE_FLAGS.split()) <= cases.flags("compare", tmp_path).keys()
    for command in filter(None, cases.COMMANDS):
        assert {"--block", "--batch", "--memory-budget"} <= cases.flags(command, tmp_path).keys()
    words = "compare --points 20 --methods sinkhorn --device cpu"
    outputs = "--report out/report.json --out out/curves.csv --plot out/curves.svg"
    header = ["method", "points", "dimension", *POINT]
    released = {"report.json": REPORT | {"version": "string"}, "curves.csv": {"header": header}}
    found = cases.outcome(f"{words} {outputs}", tmp_path)
    assert_extends(found, released | {"exit status": 0, "curves.svg": {}})
    assert cases.run("compare", tmp_path).returncode == 2


def test_errors_and_plans(tmp_path: Path) -> None:
    divergence = sower.sinkhorn_divergence([0.0, 1.0], [0.0, 2.0], epsilon=0.5, device="cpu")
    fit = divergence.across
    assert divergence.objective_error >= fit.objective_error == fit.report["objective_error"] > 0
    assert fit.plan.approximate().partners(points=[0.5], seed=1).shape == (1,)
    assert {"--approximate-plan", "--partners"} <= cases.flags("transport", tmp_path).keys()


def test_the_memory_budget() -> None:
    x, y = np.random.default_rng(0).normal(size=(2, 300, 100))
    stored, plain = (
        sower.estimate(x, y, epsilon=50, memory_budget=budget, device="cpu") for budget in (4e9, 0)
    )
    np.testing.assert_allclose(stored.weights, plain.weights, rtol=1e-4)
    with pytest.raises(ValueError, match="memory_budget is -1"):
        sower.estimate(x, y, memory_budget=-1)


def test_more_transport(tmp_path: Path) -> None:
    def takes(positional: str, keywords: str) -> dict[str, list[str]]:
        listed = [f"POSITIONAL_OR_KEYWORD {name}" for name in positional.split()]
        listed += [f"KEYWORD_ONLY {name}" for name in keywords.split()]
        return {"parameters": [*listed, "VAR_KEYWORD"]}

    arrays = "source=None support=None source_weights=None prior=None epsilon=None"
    costs, sides = "cost='sqeuclidean' cost_matrix=None", "relax_source=None relax_support=None"
    added = {
        "transport": takes(arrays, f"{costs} {sides}"),
        "transport_batch": takes(arrays, f"{costs} {sides}"),
        "estimate_batch": takes(f"{arrays} eta=None", costs),
        "transport_stream": takes("source support prior=None epsilon=None", "cost='sqeuclidean'"),
    }
    assert_extends(cases.exports(sower), added)
    assert sower.transport([0.0], [1.0], device="cpu").report["mass"] == 1
    assert {"--relax-source", "--relax-support", "--stream", "--by"} <= cases.flags(
        "transport", tmp_path
    ).keys()
    assert "--by" in cases.flags("estimate", tmp_path)


def test_more_noise(tmp_path: Path) -> None:
    noises = "covariance noise exposure trials likelihoods log_likelihoods"
    keywords = {f"KEYWORD_ONLY {name}=None" for name in noises.split()}
    assert keywords | {"KEYWORD_ONLY folds=None"} <= set(cases.parameters(sower.deconvolve))
    fit = sower.deconvolve([0, 1, 9] * 20, noise="poisson", eta="cv", folds=3, device="cpu")
    assert keywords <= set(cases.parameters(fit.predict))
    names = {"log_likelihoods", "means", "deviations", "quantiles", "above", "below"}
    assert names <= cases.members(fit.predict(points=[2])).keys()
    assert fit.cv_curve._fields == ("etas", "log_likelihoods", "standard_errors")
    assert fit.marginal(coordinate=0)._fields == ("edges", "observed", "fitted")
    assert set(fit.report["cv_curve"][0]) == {"eta", "log_likelihood", "standard_error"}
    flags = f"{noises} folds predict predict_noise quantiles tails".replace("_", "-").split()
    assert {f"--{flag}" for flag in flags} <= cases.flags("deconvolve", tmp_path).keys()
