"""The plan's calls against rows computed here, from the returned potentials."""

import numpy as np
import pytest

import sower


def squared_distances(x, y):
    return np.maximum((x**2).sum(1)[:, None] + (y**2).sum(1) - 2 * x @ y.T, 0)


def true_rows(fit, costs, prior=1.0):
    exponents = (fit.potentials[1] - costs) / fit.epsilon
    rows = prior * np.exp(exponents - exponents.max(1, keepdims=True))
    return rows / rows.sum(1, keepdims=True)


def variation(rows, right):
    return abs(rows - right).sum(1).mean() / 2


@pytest.fixture(scope="module")
def smooth():
    x, y = np.random.default_rng(0).random((2, 12000, 2))
    x = x**1.5
    fit = sower.estimate(x, y, epsilon=0.02, method="multiscale")
    return x, y, fit, true_rows(fit, squared_distances(x[:400], y))


@pytest.fixture(scope="module")
def curled():
    """Three dimensions among twelve, where one member stands for each cell."""
    random = np.random.default_rng(1)
    latent = random.random((2, 12000, 3))
    x, y = latent @ np.linalg.qr(random.normal(size=(12, 3)))[0].T
    fit = sower.estimate(x, y, epsilon=0.1, method="multiscale", tolerance=1e-3)
    labels = (latent[1, :, 0] * 8).astype(int)
    return x, y, labels, fit, true_rows(fit, squared_distances(x[:400], y))


def test_labels_are_right_where_the_short_cut_is_not(curled):
    x, y, labels, fit, rows = curled
    shares = np.eye(8)[labels]
    assert variation((fit.plan.approximate() @ shares)[:400] * len(x), rows @ shares) > 0.02
    assert variation((fit.plan @ shares)[:400] * len(x), rows @ shares) < 1e-4
    assert np.allclose(fit.plan.barycentric_map(x)[:400], rows @ y, atol=1e-4)
    back = fit.plan.transposed_times(shares)
    assert abs(back - fit.plan.exact().transposed_times(shares)).sum() < 1e-4


def test_memberships_are_right(curled):
    x, y, labels, _, _ = curled
    fit = sower.mixture(x, y, labels, epsilon=0.1, method="multiscale", tolerance=1e-2)
    right = fit.plan.exact() @ np.eye(8)[labels] * len(x)
    assert variation(fit.memberships(), right) < 0.01
    assert (fit.assignments() == right.argmax(1)).mean() > 0.99


def test_finer_cells_serve_where_the_solves_do_not(smooth):
    x, y, fit, rows = smooth
    wave = np.sin(32 * y[:, 0])
    right = rows @ wave

    def error(plan):
        return abs((plan @ wave)[:400] * len(x) - right).mean() / abs(right - right.mean()).mean()

    assert 10 * error(fit.plan.exact()) < error(fit.plan) < 0.02 < error(fit.plan.approximate())


def test_a_smooth_map_keeps_the_short_cut(smooth):
    _, y, fit, rows = smooth
    seen, right = fit.plan.barycentric_map(), rows @ y
    assert np.array_equal(seen, fit.plan.approximate().barycentric_map())
    assert not np.array_equal(seen, fit.plan.exact().barycentric_map())
    assert abs(seen[:400] - right).mean() < 0.01 * abs(right - right.mean(0)).mean()


@pytest.mark.parametrize("kind", ["rare label", "noise", "outlier"])
def test_rough_values_are_right_in_their_own_terms(smooth, kind):
    x, y, fit, rows = smooth
    first = np.arange(len(y)) == 0
    values = {
        "rare label": 1.0 * first,
        "noise": np.random.default_rng(2).normal(size=len(y)),
        "outlier": y[:, 0] + 1e9 * first,
    }[kind]
    seen, right = (fit.plan @ values)[:400] * len(x), rows @ values
    assert np.allclose(seen, right, rtol=1e-3, atol=1e-5 * (kind != "rare label") + 1e-9)


@pytest.mark.parametrize("dimension", [2, 3])
def test_gradients_are_right_beside_their_own_length(dimension):
    x, y = np.random.default_rng(3).random((2, 12000, dimension))
    fit = sower.transport(x, y, epsilon=0.02, method="multiscale", tolerance=1e-3)
    right = 2 * (x[:400] - true_rows(fit, squared_distances(x[:400], y)) @ y) / len(x)
    error = np.linalg.norm(fit.gradients().source[:400] - right, axis=1)
    assert error.mean() < 0.01 * np.linalg.norm(right, axis=1).mean()


def awkward_clouds(kind):
    random = np.random.default_rng(4)
    x, y = random.normal(size=(2, 1100, 40 if kind == "wide" else 2))
    if kind == "heavy tails":
        x, y = random.standard_t(1.5, size=(2, 1100, 2))
    if kind == "sharp":
        x[:600] /= 100
    if kind == "repeated":
        x, y = np.round(3 * x) / 3, np.round(3 * y) / 3
    return x, y, {"sharp": 1e-3, "blurred": 1e4, "wide": 2.0}.get(kind, 0.1)


@pytest.mark.parametrize("kind", ["sharp", "blurred", "wide", "heavy tails", "repeated", "matrix"])
@pytest.mark.filterwarnings("ignore:.*the costs spread over")
def test_top_and_above_are_the_true_entries(kind):
    x, y, epsilon = awkward_clouds(kind)
    prior = np.random.default_rng(5).uniform(1, 2, len(y))
    costs = ((x[:, None] - y) ** 2).sum(-1) if kind != "wide" else squared_distances(x, y)
    given = {"cost_matrix": costs} if kind == "matrix" else {"source": x, "support": y}
    fit = sower.estimate(**given, prior=prior, epsilon=epsilon, tolerance=1e-3)
    scores = (fit.potentials[1] - costs) / epsilon + np.log(prior)
    masses = true_rows(fit, costs, prior) / len(x)
    order = np.argsort(-scores, axis=1)
    for count in (1, 7, 200):
        top = fit.plan.top(count)
        assert np.array_equal(top.columns, order[:, :count].ravel())
        assert np.allclose(top.masses, masses[top.rows, top.columns], rtol=1e-2, atol=1e-300)
    for threshold in (np.median(masses.max(1)) / 3, 1e-40):
        above = fit.plan.above(threshold)
        assert np.all(np.diff(above.rows * len(y) + above.columns) > 0)
        listed = np.zeros(masses.shape, bool)
        listed[above.rows, above.columns] = True
        assert np.allclose(masses[listed != (masses > threshold)], threshold, rtol=1e-2, atol=0)


def test_more_entries_than_the_screen_first_has_room_for():
    x, y = np.random.default_rng(8).random((2, 2900, 1))
    above = sower.estimate(x, y, epsilon=0.05).plan.above(0)
    assert np.array_equal(above.rows * len(y) + above.columns, np.arange(len(x) * len(y)))


def test_ties_go_to_the_first_columns():
    top = sower.transport(cost_matrix=np.ones((3, 500)), epsilon=1.0).plan.top(2)
    assert top.columns.tolist() == [0, 1] * 3


def expect_draws_from(drawn, row):
    counts, expected = np.bincount(drawn, minlength=len(row)), len(drawn) * row
    assert np.all(abs(counts - expected) <= 5 * np.sqrt(expected) + 4 * (expected > 1e-6))


def test_partners_follow_their_rows_after_multiscale(smooth):
    x, y, fit, _ = smooth
    new = np.repeat([[0.1, 0.9], [0.7, 0.3]], 5000, axis=0)
    drawn = fit.plan.partners(new, seed=1)
    rows = true_rows(fit, squared_distances(new[::5000], y))
    for half, row in zip(drawn.reshape(2, -1), rows, strict=True):
        expect_draws_from(half, row)
    own = fit.plan.partners()
    assert own.dtype == np.int64 and own.shape == (len(x),)
    assert np.array_equal(own, fit.plan.partners(seed=0))
    assert (own != fit.plan.partners(seed=1)).mean() > 0.9
    assert ((x - y[own]) ** 2).sum(1).mean() == pytest.approx(fit.transport_cost, rel=0.04)


def test_partners_of_new_points_in_a_sharp_plan():
    x, y, new = np.random.default_rng(6).random((3, 1500, 2))
    fit = sower.estimate(x, y, epsilon=1e-4)
    rows = true_rows(fit, squared_distances(new, y))
    assert np.allclose(fit.plan.barycentric_map(new), rows @ y, atol=1e-4)
    chances = rows[np.arange(len(new)), fit.plan.partners(new)]
    assert chances.mean() == pytest.approx((rows**2).sum(1).mean(), abs=0.03)


def test_partners_after_a_stream(clouds):
    x, y = clouds
    fit = sower.estimate_stream([x[:15], x[15:]], y, epsilon=0.1)
    with pytest.raises(ValueError, match="points"):
        fit.plan.partners()
    row = true_rows(fit, squared_distances(x[:1], y))[0]
    expect_draws_from(fit.plan.partners(np.repeat(x[:1], 20000, axis=0)), row)


def test_partners_refusals(clouds):
    plan = sower.transport(cost_matrix=squared_distances(*clouds)).plan
    assert len(plan.partners()) == len(clouds[0])
    with pytest.raises(ValueError, match="Metric"):
        plan.partners(clouds[0])
    with pytest.raises(ValueError, match="seed is -1"):
        plan.partners(seed=-1)


def test_new_points_in_a_frame_are_matched_by_name(clouds):
    pandas = pytest.importorskip("pandas")
    x, y = (pandas.DataFrame(cloud, columns=["u", "v"]) for cloud in clouds)
    plan = sower.estimate(x, y).plan
    assert np.array_equal(plan.barycentric_map(x[["v", "u"]]), plan.barycentric_map(x))
    assert np.array_equal(plan.partners(x[["v", "u"]]), plan.partners(x))


@pytest.mark.parametrize("kind", ["clusters", "heavy tails"])
def test_a_sampled_transport_cost_is_the_plans(kind):
    random = np.random.default_rng(7)
    x, y = random.normal(size=(2, 20000, 2))
    if kind == "clusters":
        x[:40] += 30
    else:
        x = random.standard_t(2.5, size=x.shape)
    fit = sower.estimate(x, y, epsilon=1.0, method="multiscale", tolerance=1e-2)
    assert not fit.certified
    moments = fit.plan.exact() @ np.c_[y, (y**2).sum(1)]
    right = (x**2).sum(1).mean() - 2 * (x * moments[:, :2]).sum() + moments[:, 2].sum()
    assert fit.transport_cost == pytest.approx(right, rel=5e-3)


def test_values_in_another_order_than_the_points_are_refused():
    pd = pytest.importorskip("pandas")
    x, y = (pd.DataFrame(np.eye(3), index=list(names)) for names in ("abc", "def"))
    plan = sower.transport(x, y).plan
    for product, frame in ((plan.times, y), (plan.exact().transposed_times, x)):
        values = frame[0]
        with pytest.raises(ValueError, match="another order; reindex"):
            product(values[::-1])
        assert (product(values[::-1].reindex(frame.index)) == product(values.to_numpy())).all()
