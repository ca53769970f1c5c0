"""What PyTorch's tensors cost: small calls, scoring beside NumPy's arrays, and gradients."""

import argparse
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import bellmix
from measure import Record, best_seconds, print_table, processor
from workloads import WORKLOADS, fit_model, load

SECTIONS = ("calls", "scores", "gradients")
CALLS, REPEATS = 100, 200
# Values in PyTorch's (rows, k, d) arrays. It takes the rows in whichever batches are the fastest.
TEMPORARIES = {"cpu": (1 << 18, 1 << 20, 1 << 22), "cuda": (1 << 24, 1 << 26, 1 << 28)}


def wait(device: str) -> None:
    if device != "cpu":
        torch.cuda.synchronize()


def microseconds(functions: list[Callable[[], object]], device: str) -> list[float]:
    """The host's least time for each. They take turns, and each finds the card idle."""
    timers = [timeit.Timer(call, partial(wait, device)) for call in functions]
    times = [[timer.timeit(CALLS) for timer in timers] for _ in range(REPEATS)]
    return [1e6 * min(own) / CALLS for own in zip(*times, strict=True)]


def calls(device: str) -> list[Record]:
    x, y, out = (torch.randn(8, 10, device=device) for _ in range(3))
    row, leaf = y[0], x.clone().requires_grad_()
    pairs = {
        "softmax(x)": (lambda: bellmix.softmax(x), lambda: torch.softmax(x, -1)),
        "softmax(x, out=out)": (
            lambda: bellmix.softmax(x, out=out),
            lambda: torch.softmax(x, -1, out=out),
        ),
        "log_softmax(x)": (lambda: bellmix.log_softmax(x), lambda: torch.log_softmax(x, -1)),
        "logsumexp(x)": (lambda: bellmix.logsumexp(x), lambda: torch.logsumexp(x, -1)),
        **{
            f"squared_difference(x, {name})": (
                partial(bellmix.squared_difference, x, other),
                lambda other=other: (x - other).square(),
            )
            for name, other in {"y": y, "row": row, "1.5": 1.5}.items()
        },
        "softmax(x), needing a gradient": (
            lambda: bellmix.softmax(leaf),
            lambda: torch.softmax(leaf, -1),
        ),
    }
    times = microseconds([call for pair in pairs.values() for call in pair], device)
    return [
        {"call": name, "bellmix, us": ours, "PyTorch, us": theirs}
        for name, ours, theirs in zip(pairs, times[::2], times[1::2], strict=True)
    ]


def milliseconds(call: Callable[[], object], device: str) -> float:
    return 1e3 * best_seconds(lambda: (call(), wait(device)), budget=0.3, least=2)


def scores(name: str, rows: int, device: str) -> Record:
    model, X = fit_model(name, rows, device=device), load(name, rows)
    x = torch.from_numpy(X).to(device)
    given = {"NumPy float32": X, "float32": x, "bfloat16": x.bfloat16()}
    return {"workload": name} | {
        f"{kind}, ms": milliseconds(partial(model.score_samples, each), device)
        for kind, each in given.items()
    }


def gradient_of(score: Callable[[Any], Any], x: Any) -> Any:
    x = x.detach().requires_grad_()
    return torch.autograd.grad(score(x).sum(), x)[0]


def gradients(name: str, rows: int, device: str) -> Record:
    """Scores and their gradients. An error is the largest, over the mean size of its column."""
    model, x = fit_model(name, rows, device=device), torch.from_numpy(load(name, rows)).to(device)
    ours = partial(gradient_of, model.score_samples)
    theirs, exact = (
        partial(gradient_of, model.to_torch(dtype, device).log_prob)
        for dtype in (torch.float32, torch.float64)
    )
    batches = [x[: values // model.means_.size] for values in TEMPORARIES[device]]
    ms = (
        milliseconds(partial(ours, x), device),
        min(milliseconds(partial(theirs, part), device) * rows / len(part) for part in batches),
    )
    want = exact(batches[-1].double())
    errors = [
        ((call(batches[-1]) - want) / want.abs().mean(0)).abs().max() for call in (ours, theirs)
    ]
    return {
        "workload": name,
        "bellmix, ms": ms[0],
        "torch.distributions, ms": ms[1],
        "lead": ms[1] / ms[0],
        "bellmix's error": f"{errors[0]:.0e}",
        "their error": f"{errors[1]:.0e}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--rows", type=int, default=14_000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # the fits are cut short
    torch.manual_seed(0)
    torch.distributions.Distribution.set_default_validate_args(False)
    where = processor() if options.device == "cpu" else torch.cuda.get_device_name()
    print(f"{where}; PyTorch {torch.__version__}\n")
    if "calls" in options.sections:
        print_table(calls(options.device))
    for section in scores, gradients:
        if section.__name__ in options.sections:
            print_table([section(name, options.rows, options.device) for name in options.workloads])


if __name__ == "__main__":
    main()
