"""Tensors that only a real GPU has room or time for, made and checked there by PyTorch."""

import pytest

import bellmix
from tensor_reference import FLOATS, FORMATS, ULPS


@pytest.fixture
def torch(device):
    if not device.startswith("cuda"):
        pytest.skip("only CUDA takes PyTorch's memory")
    module = pytest.importorskip("torch")
    module.manual_seed(0)
    yield module
    module.cuda.empty_cache()


def logits(torch, shape, name):
    return torch.empty(shape, dtype=getattr(torch, name), device="cuda").uniform_(-10, 10)


def exact_softmax(x, axis):
    """Without the peak, whose subtraction would round in float64."""
    terms = x.double().exp()
    return terms / terms.sum(axis, keepdim=True)


def worst_ulps(torch, got, want, name):
    fraction, least = FORMATS[name]
    unit = torch.exp2(want.abs().log2().floor().clamp(min=least) - fraction)
    return ((got.double() - want).abs() / unit).max().item()


# Teams of a thread, a warp, a block and a cluster of each size, and then stages.
LENGTHS = [1, 2, 3, 4, 7, 8, 12, 16, 17, 31, 63, 65, 129, 255, 1000, 4097, 12289, 30001, 50257]
LENGTHS += [70000, 131072, 200003, 262144, 450001, 900000, 2000003]


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize("columns", [1, 3, 40, 131])
def test_groups_of_any_length_and_alignment(torch, name, columns):
    for n in (n for n in LENGTHS if n * columns < 10_000_000):
        shape = (max(2, 500_000 // (n * columns)), n, columns)
        size = shape[0] * n * columns
        for start, out_start in ((0, 0), (1, 1), (3, 0)):
            x = logits(torch, size + start, name)[start:].view(shape)
            memory = torch.full((size + 16,), 7, dtype=x.dtype, device="cuda")
            out = memory[out_start : out_start + size].view(shape)
            want = exact_softmax(x, 1)
            bellmix.softmax(x, 1, out)
            assert worst_ulps(torch, out, want, name) <= ULPS[name], (n, start)
            out.fill_(7)
            assert (memory == 7).all()
            for kind in ("log_softmax", "logsumexp"):
                want = getattr(torch, kind)(x.double(), 1).to(x.dtype)
                torch.testing.assert_close(getattr(bellmix, kind)(x, 1), want)


@pytest.mark.parametrize("n", [2, 5, 30, 256, 4096])
def test_the_rarest_roundings(torch, n):
    x = (3 * torch.randn((2**25 // n, n), device="cuda")).clamp(-10, 10)
    assert worst_ulps(torch, bellmix.softmax(x), exact_softmax(x, 1), "float32") <= 6


@pytest.mark.parametrize(
    ("shape", "axis"), [((6, 100_000), 1), ((6, 3_000_000), 1), ((4096, 64), 0), ((200_000, 64), 0)]
)
def test_special_values_reach_every_block_of_a_group(torch, shape, axis):
    x = logits(torch, shape, "float32")
    groups = x.movedim(axis, 1)
    groups[0, -1], groups[1, -1], groups[2], groups[3, :-1] = (
        torch.nan,
        torch.inf,
        -torch.inf,
        -torch.inf,
    )
    groups[4, ::2] += 3000
    for kind in ("softmax", "log_softmax", "logsumexp"):
        want = getattr(torch, kind)(x.double(), axis).float()
        torch.testing.assert_close(getattr(bellmix, kind)(x, axis), want, equal_nan=True)


@pytest.mark.parametrize(("shape", "axis"), [((300, 131072), 1), ((4096, 4096), 0), ((2**25,), 0)])
def test_bits_repeat(torch, shape, axis):
    x = logits(torch, shape, "float32")
    first = bellmix.softmax(x, axis)
    assert all(torch.equal(bellmix.softmax(x, axis), first) for _ in range(10))


def test_more_than_2_to_the_32_elements(torch):
    if torch.cuda.mem_get_info()[0] < 12 << 30:
        pytest.skip("it needs 12 GiB of device memory")
    x = logits(torch, (669, 128, 50259), "float16")
    for view, axis in ((x, 2), (x, 1), (x.view(-1, 3), 1)):
        want = exact_softmax(view.uniform_(-10, 10)[-2:], axis)
        bellmix.softmax(view, axis, view)
        assert worst_ulps(torch, view[-2:], want, "float16") <= 1
    for other in (x[0, 0, 0].clone(), x[0, 0].clone()):
        want = (x[-1] - other) ** 2
        assert torch.equal(bellmix.squared_difference(x, other, x)[-1], want)
    x.zero_()[-1, -1, -1] = 22
    want = torch.tensor(x.numel() - 1.0).log().logaddexp(torch.tensor(22.0))
    assert bellmix.logsumexp(x, None).item() == want.half().item()
