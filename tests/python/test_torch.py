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
