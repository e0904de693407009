"""What sower.torch and sower.jax share, against finite differences and against each other."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sower

torch = pytest.importorskip("torch")
jax = pytest.importorskip("jax")
in_torch = pytest.importorskip("sower.torch")
in_jax = pytest.importorskip("sower.jax")

TIGHT = {"epsilon": 0.2, "tolerance": 1e-18}
RELAXED = {"relax_source": 0.7, "relax_support": 0.7}


@pytest.fixture(autouse=True)
def doubles():
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", before)


def arrays(*shapes, seed=0):
    random = np.random.default_rng(seed)
    return [random.random(shape) + 0.2 for shape in shapes]


def on_points(name, **settings):
    return lambda losses, *inputs: getattr(losses, name)(*inputs, **TIGHT, **settings)


def on_matrix(name, **settings):
    def loss(losses, costs, a, b):
        return getattr(losses, name)(None, None, a, b, cost_matrix=costs, **TIGHT, **settings)

    return loss


def barycenter(losses, first, second, support, weights):
    return losses.barycenter_loss([first, second], support, [None, weights], theta=[1, 2], **TIGHT)


POINTS = ((5, 2), (4, 2), (5,), (4,))
MATRIX = ((5, 4), (5,), (4,))
CASES = {
    "estimate": (on_points("estimate_loss", eta=0.1), POINTS),
    "transport": (on_points("transport_loss", cost="euclidean"), POINTS),
    "unbalanced": (on_points("transport_loss", relax_source=0.5), POINTS),
    "divergence": (on_points("divergence_loss"), POINTS),
    "unbalanced divergence": (on_points("divergence_loss", **RELAXED), POINTS),
    "estimate on costs": (on_matrix("estimate_loss"), MATRIX),
    "unbalanced on costs": (on_matrix("transport_loss", **RELAXED), MATRIX),
    "barycenter": (barycenter, ((3, 2), (5, 2), (4, 2), (5,))),
}


def stacked(shapes):
    """The second input serves the whole batch."""
    return [shape if k == 1 else (3, *shape) for k, shape in enumerate(shapes)]


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_gradients_by_finite_differences(case, batched):
    loss, shapes = CASES[case]
    inputs = arrays(*(stacked(shapes) if batched else shapes))
    upstream = np.array([1.0, -2, 3]) if batched else np.array(2.0)
    leaves = [torch.tensor(one, requires_grad=True) for one in inputs]
    value = loss(in_torch, *leaves)
    of_torch = torch.autograd.grad(value, leaves, torch.tensor(upstream))
    whole = jax.value_and_grad(lambda given: (upstream * loss(in_jax, *given)).sum())
    total, of_jax = jax.jit(whole)(inputs)
    assert total == pytest.approx((upstream * value.detach().numpy()).sum(), rel=1e-9)
    for k, way in enumerate(arrays(*(one.shape for one in inputs), seed=1)):
        up, down = ([*inputs[:k], inputs[k] + h * way, *inputs[k + 1 :]] for h in (1e-5, -1e-5))
        change = (
            loss(in_torch, *map(torch.tensor, up)) - loss(in_torch, *map(torch.tensor, down))
        ).numpy()
        slope = (upstream * change).sum() / 2e-5
        assert (of_torch[k].numpy() * way).sum() == pytest.approx(slope, rel=1e-5, abs=1e-8)
        assert_allclose(of_jax[k], of_torch[k], atol=1e-7)


@pytest.mark.parametrize("case", CASES)
def test_a_leading_axis_and_vmap_give_each_problems_own(case):
    loss, shapes = CASES[case]
    inputs = arrays(*stacked(shapes))
    axes = tuple(None if k == 1 else 0 for k in range(len(shapes)))
    alone = jax.value_and_grad(lambda *given: loss(in_jax, *given))
    members = [[one if k == 1 else one[b] for k, one in enumerate(inputs)] for b in range(3)]
    values, gradients = zip(*(alone(*member) for member in members), strict=True)
    mapped = jax.jit(jax.vmap(alone, axes))(*inputs)
    assert_allclose(loss(in_jax, *inputs), values, rtol=1e-9)
    assert_allclose(mapped[0], values, rtol=1e-9)
    assert_allclose(mapped[1], gradients, atol=1e-7)


def test_jax_maps_twice_maps_epsilon_and_goes_forwards():
    x, y = arrays((2, 3, 5, 2), (4, 2))
    epsilons = np.array([0.1, 0.3])
    found = jax.vmap(lambda points, epsilon: in_jax.transport_loss(points, y, epsilon=epsilon))(
        x, epsilons
    )
    expected = [
        [sower.transport(p, y, epsilon=e).objective for p in row]
        for row, e in zip(x, epsilons, strict=True)
    ]
    assert_allclose(found, expected, rtol=1e-8)

    def loss(points):
        return in_jax.transport_loss(points, y, **TIGHT)

    assert_allclose(jax.jacfwd(loss)(x[0, 0]), jax.grad(loss)(x[0, 0]))


def test_jax_in_floats_and_on_a_line():
    jax.config.update("jax_enable_x64", False)
    value, gradient = jax.value_and_grad(lambda y: in_jax.transport_loss([0], y, epsilon=0.1))(
        np.ones(1)
    )
    assert value.dtype == gradient.dtype == np.float32
    assert value == pytest.approx(1) and gradient == pytest.approx([2])


def test_what_jax_cannot_differentiate_is_refused():
    x, y = arrays((3, 1), (3, 1))

    def loss(points, epsilon=0.1):
        return in_jax.divergence_loss(points, y, epsilon=epsilon)

    for second in (
        jax.hessian(loss),
        jax.jacrev(jax.grad(loss)),
        jax.jacfwd(jax.jacfwd(loss)),
        jax.hessian(jax.jit(loss)),
    ):
        with pytest.raises(NotImplementedError, match="no second derivatives"):
            second(x)
    with pytest.raises(ValueError, match="no derivative in epsilon"):
        jax.grad(loss, 1)(x, 0.1)
    with pytest.raises(Exception, match=r"source.points\(0, 0\) is nan"):
        loss(x * np.nan).block_until_ready()
    with pytest.raises(ValueError, match="support has 2, source has 3"):
        in_jax.transport_loss(*arrays((3, 4, 1), (2, 4, 1)), epsilon=0.1)


def test_torch_has_no_silent_second_derivative():
    x, y = map(torch.tensor, arrays((3, 1), (3, 1)))

    def loss(points):
        return in_torch.transport_loss(points, y, epsilon=0.1)

    for second in (torch.func.hessian(loss), lambda p: torch.autograd.functional.hessian(loss, p)):
        with pytest.raises(RuntimeError):
            second(x)


def test_torch_compiles_around_a_loss():
    x, y = map(torch.tensor, arrays((3, 2), (4, 2)))
    x.requires_grad_()

    def loss(points):
        return in_torch.transport_loss(2 * points, y, epsilon=0.1)

    found = torch.autograd.grad(torch.compile(loss, backend="eager")(x), x)
    torch.testing.assert_close(found, torch.autograd.grad(loss(x), x))
    with pytest.raises(ValueError, match="stack its problems"):
        in_torch.transport_loss([x, y], y, epsilon=0.1)


def test_views_and_read_only_arrays():
    base, y, weights = arrays((2, 10), (4, 2), (10,))
    expected = sower.transport(base.T[::2].copy(), y, weights[::-2].copy(), epsilon=0.2)
    for array in (base, y, weights):
        array.flags.writeable = False
    inputs = (base.T[::2], np.asfortranarray(y), weights[::-2])
    assert sower.transport(*inputs, epsilon=0.2).objective == expected.objective
    assert in_jax.transport_loss(*inputs, epsilon=0.2) == expected.objective
    repeated = np.broadcast_to(inputs[0], (2, 5, 2))
    assert sower.transport_batch(repeated, *inputs[1:], epsilon=0.2)[1].objective == pytest.approx(
        expected.objective
    )
    leaf = torch.tensor(base.copy(), requires_grad=True)
    in_torch.transport_loss(leaf.T[::2].expand(2, 5, 2), *inputs[1:], epsilon=0.2).sum().backward()
    assert_allclose(leaf.grad.T[::2], 2 * expected.gradients().source, atol=1e-4)
    assert not leaf.grad.T[1::2].any()


def test_a_batch_resolves_small_divergences():
    (x,) = arrays((3, 20, 2))
    y = x + np.array([0, 1e-4, 0.5])[:, None, None]
    found = in_torch.divergence_loss(torch.tensor(x), torch.tensor(y), epsilon=0.05)
    assert_allclose(found, [0, 2e-8, 0.5], rtol=0.01)


@pytest.mark.parametrize("settings", [{}, RELAXED])
def test_a_divergence_goes_on_from_an_earlier_one(settings):
    x, y, way = arrays((200, 2), (150, 2), (200, 2))
    settings = settings | {"epsilon": 0.02}
    earlier = sower.sinkhorn_divergence(x, y, **settings)
    report = earlier.within_target.report
    for moved, target in [(x + 1e-5 * way, y), (x, y + 1e-5 * way[:150]), (5 * way[:90], y[:70])]:
        cold = sower.sinkhorn_divergence(moved, target, **settings)
        warm = sower.sinkhorn_divergence(moved, target, warm_start=earlier, **settings)
        assert warm.converged
        assert abs(warm.value - cold.value) <= warm.objective_error + cold.objective_error
        assert (warm.within_target.seconds == report["seconds"]) == (target is y)
        if len(moved) == len(x):
            assert warm.across.iterations < 0.7 * cold.across.iterations
    for other in (
        {"epsilon": 0.03},
        {"tolerance": 1e-15},
        {"prior": way[:150, 0]},
        {"cost": "manhattan"},
    ):
        warm = sower.sinkhorn_divergence(x, y, warm_start=earlier, **settings | other)
        assert warm.converged and warm.within_target.seconds != report["seconds"]


@pytest.mark.parametrize("losses", [in_torch, in_jax])
def test_a_training_loop_reuses_its_work(losses):
    x, y = arrays((100, 2), (80, 2))
    reports = []
    for step, reuse in enumerate([False, True, True]):
        seen = []
        float(
            losses.divergence_loss(
                x + 1e-5 * step, y, epsilon=0.021, reuse=reuse, progress=seen.append
            )
        )
        reports.append(len(seen))
    assert reports[2] < 0.6 * reports[0]


@pytest.mark.parametrize("losses", [in_torch, in_jax], ids=["torch", "jax"])
@pytest.mark.parametrize("epsilon", [0.5, [0.5, 0.5]], ids=["single", "batch"])
def test_frames_are_matched_by_their_labels(losses, epsilon):
    pandas = pytest.importorskip("pandas")
    x = pandas.DataFrame({"u": [0.0, 1], "v": [5.0, 6]}, ["a", "b"])
    turned = x[["v", "u"]]
    assert_allclose(losses.divergence_loss(x, turned, epsilon=epsilon), 0, atol=1e-6)
    right = sower.barycenter([x, x], x, epsilon=0.5).objective
    assert_allclose(losses.barycenter_loss([x, turned], turned, epsilon=epsilon), right, 1e-5)

    weights = pandas.Series({"b": 0.9, "a": 0.1})
    right = sower.transport(None, None, [0.1, 0.9], cost_matrix=x.values, epsilon=0.5).objective
    assert_allclose(
        losses.transport_loss(None, None, weights, cost_matrix=x, epsilon=epsilon), right, 1e-5
    )
    with pytest.raises(ValueError, match="source_weights lists the points' rows in another order"):
        losses.transport_loss(x, x, weights, epsilon=epsilon)
    with pytest.raises(ValueError, match="source is a list of frames"):
        losses.transport_loss([x, turned], x, epsilon=epsilon)
