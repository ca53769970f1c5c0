"""Softmax and squared difference on the CPU, beside PyTorch and a plain copy of the same bytes."""

import argparse
from collections.abc import Callable
from statistics import geometric_mean

import torch

import bellmix
from measure import Record, print_table, processor, seconds, verdict

SHAPES = [
    ((524288, 10), -1),
    ((32768, 256), -1),
    ((4096, 4096), -1),
    ((512, 32768), -1),
    ((128, 131072), -1),
    ((8, 21, 256, 256), 1),
    ((4096, 2048), 0),
    ((2**23,), -1),
]
PAIRS = [
    ((4096, 4096), (4096, 4096)),
    ((4096, 4096), (4096,)),
    ((4096, 4096), (4096, 1)),
    ((4096, 1, 16), (256, 16)),
]


def race(rounds: int, **calls: Callable[[], object]) -> dict[str, float]:
    """Each call's shortest time in milliseconds. They take turns, so that drift falls on all."""
    times = [{name: seconds(call) for name, call in calls.items()} for _ in range(rounds)]
    return {name: 1e3 * min(row[name] for row in times) for name in calls}


def softmax(shape: tuple[int, ...], axis: int, dtype: str, rounds: int) -> Record:
    x = torch.empty(shape).uniform_(-10, 10).to(getattr(torch, dtype))
    out = torch.zeros_like(x)
    ms = race(
        rounds,
        copy=lambda: out.copy_(x),
        PyTorch=lambda: torch.softmax(x, axis, out=out),
        bellmix=lambda: bellmix.softmax(x, axis, out),
    )
    return {
        "shape": shape,
        "axis": axis,
        "type": dtype,
        **{f"{name}, ms": time for name, time in ms.items()},
        "% of copy": round(100 * ms["copy"] / ms["bellmix"]),
        "times PyTorch": ms["PyTorch"] / ms["bellmix"],
    }


def difference(left: tuple[int, ...], right: tuple[int, ...], dtype: str, rounds: int) -> Record:
    a, b = (torch.empty(s).uniform_(-10, 10).to(getattr(torch, dtype)) for s in (left, right))
    out = a + b
    ms = race(
        rounds,
        add=lambda: torch.add(a, b, out=out),
        bellmix=lambda: bellmix.squared_difference(a, b, out),
    )
    return {
        "a": left,
        "b": right,
        "type": dtype,
        "PyTorch's add, ms": ms["add"],
        "bellmix, ms": ms["bellmix"],
        "% of add": round(100 * ms["add"] / ms["bellmix"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--types", nargs="+", default=["float32", "float16"])
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    torch.manual_seed(0)
    print(f"{processor()}; PyTorch {torch.__version__}, {torch.get_num_threads()} threads\n")
    records = [softmax(*case, dtype, options.rounds) for dtype in options.types for case in SHAPES]
    print_table(records)
    ratios = [record["times PyTorch"] for record in records]
    print(f"Geometric mean: {verdict(geometric_mean(ratios), 1.5)}")
    print(f"Least: {verdict(min(ratios), 1)}\n")
    print_table([difference(*pair, t, options.rounds) for t in options.types for pair in PAIRS])


if __name__ == "__main__":
    main()
