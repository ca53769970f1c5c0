"""The short way from PyTorch's tensors to the library gives what the general way does."""

from functools import partial

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, mutually_broadcastable_shapes

import bellmix
from bellmix._tensor import operations, small
from bellmix._tensor.views import View

torch = pytest.importorskip("torch")

repeatable = hypothesis.settings(max_examples=150, derandomize=True, database=None, deadline=None)
floats = st.sampled_from([torch.float16, torch.bfloat16, torch.float32, torch.float64])


@pytest.fixture(scope="module")
def place(device):
    if device != "cpu" and not device.startswith("cuda"):
        pytest.skip("tensors lie on the CPU or on CUDA")
    return device


def draw_tensor(data, shape, dtype, place):
    """With its axes in any order in memory, and perhaps with gaps."""
    order = data.draw(st.permutations(range(len(shape))))
    step = data.draw(st.integers(1, 2))
    stored = [shape[a] for a in order]
    values = np.random.default_rng(0).uniform(-9, 9, (*stored, step))
    return torch.tensor(values).to(place, dtype)[..., -1].permute(np.argsort(order).tolist())


def check_both_ways(call):
    want = call(n_threads=1)  # which takes the general way
    out = torch.zeros_like(want)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(operations, "View")
        torch.testing.assert_close(call(), want, rtol=0, atol=0)
        assert call(out=out) is out
    torch.testing.assert_close(out, want, rtol=0, atol=0)


@repeatable
@hypothesis.given(st.data(), array_shapes(min_dims=0, max_dims=8, min_side=0, max_side=3), floats)
def test_softmax_and_its_relatives(place, data, shape, dtype):
    x, rank = draw_tensor(data, shape, dtype, place), max(len(shape), 1)
    several = st.lists(st.integers(0, rank - 1), min_size=1, unique=True)
    axis = data.draw(st.none() | st.integers(-rank, rank - 1) | several | several.map(tuple))
    for function in bellmix.softmax, bellmix.log_softmax, bellmix.logsumexp:
        check_both_ways(partial(function, x, axis))
    check_both_ways(partial(bellmix.logsumexp, x, axis, keepdims=True))


@repeatable
@hypothesis.given(
    st.data(),
    mutually_broadcastable_shapes(num_shapes=2, max_dims=8, min_side=0, max_side=3),
    floats | st.sampled_from([torch.int8, torch.int32]),
)
def test_squared_difference(place, data, shapes, dtype):
    a, b = (draw_tensor(data, shape, dtype, place) for shape in shapes.input_shapes)
    number = 0.1 if dtype.is_floating_point else 3
    for operands in (a, b), (a, number), (number, b):
        check_both_ways(partial(bellmix.squared_difference, *operands))
    if dtype.is_floating_point:
        assert torch.equal(bellmix.squared_difference(a, b), (a - b).square())


def test_a_tensor_is_packed_as_the_struct_is(place):
    for rank in range(9):
        x = torch.zeros((2,) * rank, dtype=torch.bfloat16, device=place)
        struct = View(x, "x").struct
        struct.strided = True  # DLPack may give a single value no strides
        assert small._pack(x) == bytes(struct)


def test_unusual_tensors(place):
    x = torch.linspace(-2, 3, 6, device=place).reshape(2, 3)
    negated = torch.complex(x, x).conj().imag
    assert negated.is_neg()
    for unusual in negated, x[0].expand(4, 3), torch.nn.Parameter(x, requires_grad=False):
        torch.testing.assert_close(bellmix.softmax(unusual), unusual.softmax(-1))
    one = torch.tensor(1.0)  # on the CPU, wherever x is
    assert torch.equal(bellmix.squared_difference(one, x), (x - 1) ** 2)
    assert torch.equal(bellmix.softmax(x, out=torch.empty(2, 3)), bellmix.softmax(x).cpu())


def test_bad_arguments_are_named(place):
    x = torch.zeros(2, 3, device=place)
    bellmix.softmax(x, 1)
    for error, cause, call in [
        (TypeError, "axis must be an int", lambda: bellmix.softmax(x, True)),
        (ValueError, "axis 2 is out of bounds", lambda: bellmix.softmax(x, 2)),
        (TypeError, "x is int64", lambda: bellmix.softmax(x.long())),
        (ValueError, "x is int32", lambda: bellmix.softmax(x.int())),
        (ValueError, "x has 9 axes", lambda: bellmix.softmax(x.new_zeros((1,) * 9))),
        (ValueError, "out is float64", lambda: bellmix.softmax(x, out=x.double())),
        (ValueError, "out has the shape", lambda: bellmix.logsumexp(x, out=x.new_zeros(2, 1))),
        (ValueError, r"\(2, 3\) and \(3, 2\), do not", lambda: bellmix.squared_difference(x, x.T)),
        (ValueError, "that int32 cannot", lambda: bellmix.squared_difference(x.int(), 0.5)),
        (BufferError, "layout", lambda: bellmix.softmax(x.to_sparse())),
    ]:
        with pytest.raises(error, match=cause):
            call()
