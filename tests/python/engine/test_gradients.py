"""PyTorch's gradients through the tensor operations, against its own and finite differences."""

from functools import partial

import numpy as np
import pytest

import bellmix

torch = pytest.importorskip("torch")


@pytest.fixture
def leaf(device):
    def make(*shape, dtype=torch.float64):
        x = torch.randn(shape, generator=generator, dtype=torch.float64)
        return x.to(device if "cuda" in device else "cpu", dtype).requires_grad_()

    generator = torch.Generator().manual_seed(0)
    return make


@pytest.mark.parametrize("axis", [-1, 0, (0, 2), None])
@pytest.mark.parametrize(
    "operation",
    [
        bellmix.softmax,
        bellmix.log_softmax,
        bellmix.logsumexp,
        partial(bellmix.logsumexp, keepdims=True),
    ],
)
def test_first_and_second_derivatives(operation, axis, leaf):
    function = partial(operation, axis=axis)
    assert torch.autograd.gradcheck(function, leaf(2, 3, 2))
    assert torch.autograd.gradgradcheck(function, leaf(2, 3, 2))
    assert torch.autograd.gradcheck(operation, leaf())


def test_squared_difference_with_any_other_operand(leaf):
    operands = leaf(3, 1, 2), leaf(4, 1)
    assert torch.autograd.gradcheck(bellmix.squared_difference, operands)
    assert torch.autograd.gradgradcheck(bellmix.squared_difference, operands)
    for other in 1.5, [1, 2], np.arange(2.0)[::-1], leaf(2).detach():
        assert torch.autograd.gradcheck(partial(bellmix.squared_difference, b=other), leaf(3, 2))
        assert torch.autograd.gradcheck(partial(bellmix.squared_difference, other), leaf(3, 2))


@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("kind", ["softmax", "log_softmax", "logsumexp"])
def test_short_floats(kind, name, leaf):
    x = leaf(4, 300, dtype=getattr(torch, name))
    exact = x.detach().double().requires_grad_()
    y = getattr(bellmix, kind)(x)
    gradient = leaf(*y.shape, dtype=x.dtype).detach()
    y.backward(gradient)
    getattr(torch, kind)(exact, -1).backward(gradient.double())
    bound = 8 * torch.finfo(x.dtype).eps * exact.grad.abs().max()
    assert (x.grad - exact.grad).abs().max() < bound


def test_functional_gradients(leaf):
    x = leaf(5).detach()
    torch.testing.assert_close(torch.func.grad(bellmix.logsumexp)(x), x.softmax(0))


@pytest.fixture
def program(device):
    graph = bellmix.Graph()
    graph.output(graph.softmax("y", graph.input("x", (3,), "float64")))
    return graph.compile(device=device if "cuda" in device else None)


def test_writing_to_out_is_seen_as_a_change_in_place(leaf, program):
    x = leaf(3).detach()
    for write in (
        lambda out: bellmix.softmax(x, out=out),
        lambda out: bellmix.log_softmax(x[1:], out=out[1:]),
        lambda out: bellmix.logsumexp(x, out=out[0]),
        lambda out: bellmix.squared_difference(x, 1, out),
        lambda out: program.run({"x": x}, {"y": out}),
    ):
        saved = leaf(3).detach()
        loss = (leaf(3) * saved).sum()
        write(saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
        with torch.inference_mode():
            write(saved.clone())


def test_no_gradient_is_dropped_silently(leaf, program):
    x = leaf(3)
    with pytest.raises(ValueError, match="out cannot take"):
        bellmix.softmax(x, out=torch.empty_like(x))
    with pytest.raises(ValueError, match="x needs a gradient"):
        program.run({"x": x})
    forward = torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        bellmix.softmax(forward.make_dual(x.detach(), x.detach()))
    with torch.no_grad():
        want = program.run({"x": x})["y"]
        torch.testing.assert_close(bellmix.softmax(x, out=x), want)
