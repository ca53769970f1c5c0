"""The GPU figures of docs/gpu.md. It needs an NVIDIA card and PyTorch.

An iteration's time is that between two progress reports of one fit, so it covers the pass over the
rows, the copies and the update on the host. Each figure is a median.
"""

import argparse
import math
import warnings
from collections.abc import Callable
from functools import partial
from statistics import fmean, geometric_mean, median

import numpy as np
import torch

import workloads
from bellmix import GaussianMixture
from measure import Record, iteration_ms, print_table, seconds, verdict

TARGET_MS = {"sift128": 3.0, "sift64": 1.2, "patch64": 3.0, "sift16": 0.6, "rgb3": 0.18}
LARGE_MODELS = [  # the rows, the model, and the target in ms
    ("sift128", workloads.Shape(1024, "full"), 100),
    ("sift128", workloads.Shape(1024, "tied"), None),
    ("patch768", workloads.Shape(1024, "spherical"), 12),
    ("patch768", workloads.Shape(256, "diag"), 6),
]
TARGET_LEAD = 3  # of a default fit
TORCH_BATCH = 1 << 17


def torch_step(model: GaussianMixture, X: torch.Tensor) -> Callable[[], float]:
    """One iteration as scikit-learn does it, in float32 and in batches."""
    weights, means, factors = (
        torch.as_tensor(values, dtype=torch.float32, device=X.device)
        for values in (model.weights_, model.means_, model.precisions_cholesky_)
    )
    full = model.covariance_type == "full"
    log_scales = (factors.diagonal(dim1=1, dim2=2) if full else factors).log().sum(1)
    constants = weights.log() + log_scales - X.shape[1] * math.log(2 * math.pi) / 2

    def sums(x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        if full:
            centred = x - means[:, None]
            distances = (centred @ factors).square().sum(2).T
        else:
            precisions = factors.square()
            distances = x.square() @ precisions.T - 2 * x @ (means * precisions).T
            distances += (means.square() * precisions).sum(1)
        joint = constants - distances / 2
        density = joint.logsumexp(1, keepdim=True)
        shares = (joint - density).exp().T
        second = (centred * shares[:, :, None]).mT @ centred if full else shares @ x.square()
        return density.sum(), shares.sum(1), shares @ x, second

    def step() -> float:
        total, counts, first, second = map(sum, zip(*map(sums, X.split(TORCH_BATCH)), strict=True))
        new_means = first / counts[:, None]
        if full:
            shift = new_means - means
            spread = second / counts[:, None, None] - shift[:, :, None] * shift[:, None]
            torch.linalg.cholesky_ex(spread)
        else:
            (second / counts[:, None] - new_means.square()).rsqrt()
        return float(total)

    return step


def measure_iteration(name: str, rows: int, devices: list[str]) -> Record:
    X, model = workloads.load(name, rows), workloads.fit_model(name, rows)
    step = torch_step(model, torch.from_numpy(X).cuda())
    return {
        "workload": name,
        "target ms": TARGET_MS[name],
        **{f"{device} ms": iteration_ms(model, X, device) for device in devices},
        "PyTorch ms": median(seconds(step) for _ in range(7)) * 1e3,
    }


def measure_large_model(
    name: str, shape: workloads.Shape, target: float | None, rows: int
) -> Record:
    model = workloads.fit_model(name, rows, shape, "cuda")
    milliseconds = iteration_ms(model, workloads.load(name, rows), "cuda")
    return {"workload": name, **shape._asdict(), "target ms": target, "cuda ms": milliseconds}


def measure_responsibilities(name: str, rows: int) -> Record:
    X = torch.from_numpy(workloads.load(name, rows)).cuda()
    model = workloads.fit_model(name, rows).set_params(device="cuda")
    times = [seconds(lambda: model.predict_proba(X)) for _ in range(9)]
    return {"workload": name, "predict_proba ms": median(times) * 1e3}


def measure_start(n_components: int, rows: int) -> Record:
    """The default start and two iterations."""
    X = torch.from_numpy(workloads.load("sift128", rows)).cuda()
    arguments = fit_arguments("sift128", rows) | {"n_components": n_components, "algorithm": "auto"}
    model = GaussianMixture(**arguments, max_iter=2, random_state=0)
    return {"n_components": n_components, "start s": seconds(lambda: model.fit(X))}


def measure_fit(name: str, X: np.ndarray, devices: list[str], **arguments: object) -> Record:
    record: Record = {"workload": name, "rows": len(X)}
    for device in devices:
        model = GaussianMixture(random_state=0, device=device, **arguments)
        record[f"{device} ms"] = median(seconds(lambda m=model: m.fit(X)) for _ in range(3)) * 1e3
        record[f"{device} iterations"] = model.n_iter_
    return record


def measure_default_fit(name: str, rows: int) -> Record:
    """Resident rows, beside plain EM. Figures are means of three seeds."""
    X, held_out = (torch.from_numpy(x).cuda() for x in workloads.with_held_out(name, rows))
    record: Record = {"workload": name}
    for algorithm in ("auto", "em"):
        make = partial(GaussianMixture, **workloads.arguments(name, rows), algorithm=algorithm)
        make(random_state=3).fit(X)
        models = [make(random_state=seed) for seed in range(3)]
        record[f"{algorithm} ms"] = fmean(seconds(partial(m.fit, X)) for m in models) * 1e3
        record[f"{algorithm} likelihood"] = fmean(m.score(held_out) for m in models)
    return record | {"lead": record["em ms"] / record["auto ms"]}


def fit_arguments(name: str, rows: int) -> dict[str, object]:
    shape = workloads.WORKLOADS[name]._asdict()
    return {**shape, "algorithm": "em", "reg_covar": workloads.reg_covar(name, rows)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sections = ["iteration", "models", "proba", "start", "default", "fit", "large"]
    parser.add_argument("section", choices=sections, nargs="+")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--workloads", nargs="+", default=list(workloads.WORKLOADS))
    parser.add_argument("--devices", nargs="+", default=["cuda", "opencl"])
    options = parser.parse_args()
    rows, devices = options.rows, options.devices
    warnings.simplefilter("ignore")
    print(torch.cuda.get_device_name(), end="\n\n")
    if "iteration" in options.section:
        records = [measure_iteration(name, rows, devices) for name in options.workloads]
        print_table(records)
        for device in devices:
            lead = geometric_mean(r["PyTorch ms"] / r[f"{device} ms"] for r in records)
            print(f"{device}: {lead:.1f}x PyTorch in geometric mean\n")
    if "models" in options.section:
        print_table([measure_large_model(*case, rows) for case in LARGE_MODELS])
    if "proba" in options.section:
        print_table([measure_responsibilities(name, rows) for name in options.workloads])
    if "start" in options.section:
        print_table([measure_start(k, rows) for k in (1024, 16_384)])
    if "default" in options.section:
        records = [measure_default_fit(name, rows) for name in options.workloads]
        print_table(records)
        lead = geometric_mean(record["lead"] for record in records)
        print(f"Ahead of plain EM: geometric mean {verdict(lead, TARGET_LEAD)}\n")
    if "fit" in options.section:
        print_table(
            [
                measure_fit(name, workloads.load(name, rows), devices, **fit_arguments(name, rows))
                for name in options.workloads
            ]
        )
    if "large" in options.section:
        X = np.tile(workloads.load("sift16", rows), (100_000_000 // rows, 1))
        print_table([measure_fit("sift16", X, devices[:1], **fit_arguments("sift16", rows))])


if __name__ == "__main__":
    main()
