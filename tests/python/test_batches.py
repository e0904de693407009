import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import sower

rng = np.random.default_rng


def stacks(count=6, rows=12, columns=9):
    random = rng(0)
    return (
        random.random((count, rows, 2)),
        random.random((count, columns, 2)),
        random.random((count, rows)),
    )


def assert_alike(batch, singles):
    assert len(batch) == len(singles)
    for found, alone in zip(batch, singles, strict=True):
        assert found.converged and (found.epsilon, found.tolerance) == (
            alone.epsilon,
            alone.tolerance,
        )
        assert (
            abs(found.objective - alone.objective) <= found.objective_error + alone.objective_error
        )
        assert_allclose(found.plan.dense(), alone.plan.dense(), atol=2e-5)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("estimate", {}),
        ("estimate", {"epsilon": 0.05, "eta": 0.01, "cost": "manhattan"}),
        ("estimate", {"epsilon": 0.05, "eta": 0}),
        ("estimate", {"cost": lambda p, q: np.abs(p - q).max(-1)}),
        ("transport", {}),
        ("transport", {"epsilon": 1e-3}),
        ("transport", {"relax_source": 0.5, "relax_support": 0}),
        ("transport", {"relax_source": 0}),
        ("transport", {"method": "multiscale"}),
    ],
)
def test_each_member_equals_its_single_solve(name, settings):
    x, y, a = stacks()
    a[1, :3] = 0
    single, batch = getattr(sower, name), getattr(sower, f"{name}_batch")
    assert_alike(
        batch(x, y, a, **settings), [single(*one, **settings) for one in zip(x, y, a, strict=True)]
    )


def test_lists_may_be_ragged_and_any_argument_shared():
    random = rng(1)
    sources = [random.random((count, 3)) for count in (1, 40, 700, 5)]
    y, prior, epsilons = random.random((400, 3)), random.random(400), [0.1, None, 0.05, 0.02]
    batch = sower.transport_batch(sources, y, None, prior, epsilons)
    assert_alike(
        batch,
        [sower.transport(x, y, None, prior, e) for x, e in zip(sources, epsilons, strict=True)],
    )
    again = pickle.loads(pickle.dumps(batch))
    assert_allclose(again[1].plan.dense(), batch[1].plan.dense(), atol=1e-6)
    assert sower.transport_batch([], []) == sower.estimate_batch(np.zeros((0, 3, 2)), y) == []


def test_cost_matrices_with_forbidden_pairs_markers_and_gaps():
    x, y, a = stacks()
    x[2, :5] += 30
    y[2, :3] += 30
    costs = np.array([cdist(p, q, "sqeuclidean") for p, q in zip(x, y, strict=True)])
    costs[0, 1, 2], costs[1, 3, :4] = np.inf, 1e30
    batch = sower.transport_batch(source_weights=a, cost_matrix=costs, epsilon=0.05)
    assert_alike(
        batch,
        [
            sower.transport(None, None, w, None, 0.05, cost_matrix=c)
            for w, c in zip(a, costs, strict=True)
        ],
    )


def test_results_do_not_depend_on_the_threads_or_on_later_changes():
    x, y, _ = stacks(40)
    one, two = (sower.transport_batch(x, y, threads=threads) for threads in (1, 2))
    expected = one[7].plan.barycentric_map()
    x[:], y[:] = 0, 0
    assert [fit.objective for fit in one] == [fit.objective for fit in two]
    assert_allclose(pickle.loads(pickle.dumps(two[7])).plan.barycentric_map(), expected, atol=1e-4)


def test_each_member_has_its_own_status():
    x, y, _ = stacks(3)
    with pytest.warns(
        sower.ConvergenceWarning, match=r"1 of the batch's 3 problems did not converge \(1\)"
    ):
        batch = sower.estimate_batch(x, y, epsilon=0.02, eta=[0.02, 2, 0.02], max_iterations=3)
    assert [fit.status for fit in batch] == ["converged", "max_iterations", "converged"]


@pytest.mark.parametrize("limit", [{"max_seconds": 1e-6}, {"progress": lambda _: "cancel"}])
def test_a_limit_is_for_the_whole_batch(limit):
    x, y, _ = stacks(3000, 30, 30)
    with pytest.warns(sower.ConvergenceWarning):
        batch = sower.transport_batch(x, y, **limit)
    assert batch[-1].status == ("cancelled" if "progress" in limit else "max_seconds")
    assert all(np.isfinite(fit.objective) for fit in batch)


def test_advice_is_given_once():
    x, y, _ = stacks()
    with pytest.warns(sower.SowerWarning, match=r"problem 0 of the batch.*5 more") as caught:
        batch = sower.transport_batch(x, y, epsilon=1e3)
    assert len(caught) == 1 and caught[0].filename == __file__
    assert all(fit.warnings for fit in batch)


def test_a_bad_member_is_named():
    x, y, a = stacks()
    x[4, 2, 1] = x[5, 0, 0] = np.nan
    with pytest.raises(
        ValueError, match=r"problem 4 of the batch: source.points\(2, 1\)"
    ) as caught:
        sower.estimate_batch(x, y)
    assert (caught.value.argument, caught.value.index) == ("source", (4, 2, 1))
    for arguments, cause in [
        (([y[0], [["a"]]], y[0]), "problem 1 of the batch: source holds"),
        (([y[0], y[1, :, :1]], y[0]), "problem 1 of the batch: source.points has dimension 1"),
        ((y, y[:5]), "source has 6, support has 5"),
        ((y[0], y[1]), "leading axis"),
        ((y, y, a), "problem 0 of the batch: source.weights has 12 values"),
        ((y, y, None, None, [0.1] * 5 + [-1]), "problem 5 of the batch: epsilon is -1"),
    ]:
        with pytest.raises(ValueError, match=cause):
            sower.transport_batch(*arguments)


def test_tensors_come_back_as_tensors():
    torch = pytest.importorskip("torch")
    x, y, _ = stacks()
    batch = sower.estimate_batch(
        torch.tensor(x).float(), torch.tensor(y).float().mT.contiguous().mT
    )
    assert batch[2].weights.dtype == torch.float32
    assert_allclose(batch[2].weights, sower.estimate(x[2], y[2]).weights, atol=1e-4)


def test_shared_weights_may_be_a_column():
    x, weights = np.random.default_rng(0).random((6, 6, 2)), np.arange(1.0, 7)
    fits = sower.transport_batch(x, x[0], weights[:, None])
    assert fits[3].objective == pytest.approx(sower.transport(x[3], x[0], weights).objective)


def test_what_could_be_read_in_two_ways_is_refused():
    with pytest.raises(ValueError, match="support is a list of lists of numbers"):
        sower.transport_batch(np.zeros((3, 2, 1)), [[0, 1], [1, 2], [2, 3]])
    assert len(sower.transport_batch([[0, 1], [1, 2, 3]], [0, 1])) == 2
    x = pytest.importorskip("pandas").DataFrame({"u": [0.0, 1], "v": [5.0, 6]})
    with pytest.raises(ValueError, match="problem 1 of the batch: source has the columns"):
        sower.transport_batch([x, x[["v", "u"]]], x.values)
    first, second = sower.transport_batch([x, x[["v", "u"]]], x)
    assert first.objective == pytest.approx(second.objective)
