import pytest

torch = pytest.importorskip("torch")
losses = pytest.importorskip("sower.torch")


def leaves(*shapes):
    torch.manual_seed(0)
    return [(torch.rand(shape, dtype=torch.float64) + 0.2).requires_grad_() for shape in shapes]


@pytest.mark.parametrize("name", ["estimate_loss", "transport_loss", "divergence_loss"])
@pytest.mark.parametrize("cost", ["sqeuclidean", "cosine"])
def test_gradcheck(name, cost):
    def loss(*inputs):
        return getattr(losses, name)(*inputs, epsilon=0.2, cost=cost, tolerance=1e-16)

    assert torch.autograd.gradcheck(loss, leaves((5, 2), (4, 2), 5, 4))


def test_gradcheck_of_a_barycenter_with_default_settings():
    def loss(first, second, support, weights):
        return losses.barycenter_loss(
            [first, second], support, [None, weights], epsilon=0.2, theta=[1, 2]
        )

    assert torch.autograd.gradcheck(loss, leaves(3, 5, 4, 5))


def test_floats_and_arrays_of_other_kinds():
    support = torch.tensor([[1.0]], requires_grad=True)
    loss = losses.transport_loss([[0.0]], support, epsilon=0.1)
    (3 * loss).backward()
    assert loss.dtype == torch.float32
    assert support.grad.item() == pytest.approx(6)


def test_what_has_no_gradient_is_refused():
    x, y, epsilon = leaves((3, 1), (3, 1), ())
    with pytest.raises(ValueError, match="epsilon requires a gradient"):
        losses.estimate_loss(x, y, epsilon=epsilon)
    with pytest.raises(RuntimeError, match="second"):
        torch.autograd.grad(losses.estimate_loss(x, y, epsilon=0.1), x, create_graph=True)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
@pytest.mark.parametrize("name", ["estimate_loss", "transport_loss", "divergence_loss"])
def test_narrow_inputs_give_the_loss_of_their_exact_values(name, dtype):
    torch.manual_seed(0)
    x = torch.randn(40, 64).to(dtype)
    y = (x + (1e-3 if dtype == torch.float32 else 0.05) * torch.randn(40, 64)).to(dtype)
    narrow, wide = y.requires_grad_(), y.detach().double().requires_grad_()
    loss = getattr(losses, name)(x, narrow, epsilon=20.0, tolerance=1e-14)
    exact = getattr(losses, name)(x.double(), wide, epsilon=20.0, tolerance=1e-14)
    assert loss.dtype == torch.float32
    assert loss.item() == pytest.approx(exact.item(), rel=1e-6)
    (1024 * loss + 1024 * exact).backward()
    assert narrow.grad.dtype == dtype
    torch.testing.assert_close(narrow.grad, wide.grad.to(dtype))


@pytest.mark.parametrize("name", ["transport_loss", "divergence_loss"])
def test_a_change_in_place_before_backward_changes_nothing(name):
    x, y, weights = leaves((5, 2), (4, 2), 5)
    expected = torch.autograd.grad(getattr(losses, name)(x, y, weights, epsilon=0.2), (x, y))
    loss = getattr(losses, name)(x, y, weights, epsilon=0.2)
    with torch.no_grad():
        x += 5
        weights[0] = 9
    torch.testing.assert_close(torch.autograd.grad(loss, (x, y)), expected)


def test_the_divergence_of_a_measure_from_itself():
    (x,) = leaves((6, 2))
    loss = losses.divergence_loss(x, x, epsilon=0.2)
    loss.backward()
    assert abs(loss.item()) < 1e-9 and x.grad.abs().max() < 1e-5


@pytest.mark.parametrize("name", losses.__all__)
def test_options_that_are_no_part_of_a_loss(name):
    x, y = leaves((3, 1), (3, 1))
    source = [x] if name == "barycenter_loss" else x
    for option in ({"cost_matrix": torch.ones(3, 3)}, {"free_support": True}):
        with pytest.raises(ValueError, match=f"cannot take {next(iter(option))}"):
            getattr(losses, name)(source, y, epsilon=0.1, **option)
    getattr(losses, name)(source, y, epsilon=0.1, cost_matrix=None, free_support=False).backward()


def test_a_barycenter_loss_may_be_debiased_but_has_no_gradient_in_theta():
    x, y, share = leaves((3, 1), (3, 1), ())
    debiased = losses.barycenter_loss([x, y], y, epsilon=0.1, debiased=True)
    assert debiased == losses.barycenter_loss([x, y], y, epsilon=0.1, eta=0.05)
    with pytest.raises(ValueError, match="theta requires a gradient"):
        losses.barycenter_loss([x, y], y, epsilon=0.1, theta=[share, 1])
