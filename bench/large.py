"""Fits from disk and on Dask, beside the same fits in one process's memory."""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

import bellmix
import bellmix.dask
import workloads
from measure import Record, print_table, processor, seconds

BASE_ROWS = 200_000
MIB = 2**20
CORES = len(os.sched_getaffinity(0))


def rows_of(name: str, rows: int) -> np.ndarray:
    """The workload, repeated as often as it takes."""
    base = workloads.load(name, BASE_ROWS)
    return np.resize(base, (rows, base.shape[1]))


def arguments_of(name: str) -> Record:
    floor = workloads.reg_covar(name, BASE_ROWS)
    return workloads.WORKLOADS[name]._asdict() | {"reg_covar": floor, "random_state": 0}


def run_command(*arguments: object, cap: int | None = None) -> tuple[float, Record]:
    def limit_memory() -> None:
        if cap:
            resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

    line = [workloads.BUILD / "bellmix", *map(str, arguments), "--json"]
    began = time.perf_counter()
    done = subprocess.run(line, capture_output=True, check=True, preexec_fn=limit_memory)
    return time.perf_counter() - began, json.loads(done.stdout)


def from_disk(name: str, cap: int, iterations: int, repeats: int) -> Record:
    """The whole command, on a file of four times the cap, from the page cache."""
    model = workloads.fit_model(name, BASE_ROWS)
    X = rows_of(name, 4 * cap // (4 * model.n_features_in_) + 1)
    with tempfile.TemporaryDirectory(dir=workloads.BUILD) as folder:
        data, start = Path(folder, "rows.npy"), Path(folder, "start.bmx")
        np.save(data, X)
        model.save(start)
        os.sync()
        fit = "fit", data, "--init", start, "--tol", 0, "--max-iter", iterations
        runs = [
            (run_command(*fit, "--memory", 16 * cap), run_command(*fit, "--memory", cap, cap=cap))
            for _ in range(repeats)
        ]
    held, capped = (min(times, key=lambda run: run[0]) for times in zip(*runs, strict=True))
    return {
        "workload": name,
        "rows": len(X),
        "in memory, s": held[0],
        "under the cap, s": capped[0],
        "speed": f"{held[0] / capped[0]:.0%}",
        "largest gap in the means, in deviations": gap(model, held[1]["means"], capped[1]["means"]),
    }


def gap(model: bellmix.GaussianMixture, ours: np.ndarray, theirs: np.ndarray) -> float:
    variances = model.covariances_
    variances = variances if variances.ndim == 2 else variances.diagonal(axis1=1, axis2=2)
    return float((np.abs(np.subtract(ours, theirs)) / np.sqrt(variances)).max())


@contextmanager
def on_workers(X: np.ndarray, chunk: int) -> Iterator[tuple[Client, da.Array]]:
    """The rows in chunks of that many, held by a process for each core."""
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=CORES, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        parts = np.array_split(X, -(-len(X) // chunk))
        held = zip(client.scatter(parts, hash=False, direct=True), parts, strict=True)
        chunks = da.concatenate([da.from_delayed(f, x.shape, x.dtype) for f, x in held]).persist()
        wait(chunks)
        client.run(exec, "import bellmix.dask", {})
        yield client, chunks


def on_dask(rows: int, chunk: int, iterations: int, repeats: int) -> Record:
    """A whole sift64 fit by plain EM, start included."""
    X = rows_of("sift64", rows)
    arguments = arguments_of("sift64") | {"algorithm": "em", "max_iter": iterations, "tol": 0}
    alone, spread = bellmix.GaussianMixture(**arguments), bellmix.dask.GaussianMixture(**arguments)
    with on_workers(X, chunk) as (client, chunks):
        before = bytes_received(client)
        runs = [
            (seconds(lambda: alone.fit(X)), seconds(lambda: spread.fit(chunks)))
            for _ in range(repeats)
        ]
        moved = (bytes_received(client) - before) / repeats
    single, distributed = map(min, zip(*runs, strict=True))
    return {
        "rows": rows,
        "chunks": chunks.numblocks[0],
        "one process, s": single,
        f"{CORES} workers, s": distributed,
        "overhead": f"{distributed / single - 1:.0%}",
        "MB between workers in a fit": moved / 1e6,
        "largest gap in the means, in deviations": gap(alone, alone.means_, spread.means_),
    }


def bytes_received(client: Client) -> int:
    def received(dask_worker: object) -> int:
        return sum(transfer["total"] for transfer in dask_worker.transfer_incoming_log)

    return sum(client.run(received).values())


def beside_plain_em(where: str, rows: int, fit: Callable[[str], tuple[float, float]]) -> Record:
    """`fit` takes an algorithm, and gives its seconds and mean log density."""
    (ours, our_density), (plain, plain_density) = fit("auto"), fit("em")
    return {
        "fit": where,
        "rows": rows,
        "default, s": ours,
        "plain EM, s": plain,
        "lead": plain / ours,
        "likelihood gain": our_density - plain_density,
    }


def whole_from_disk(name: str, cap: int) -> Record:
    """Plain EM gets Python's limit of 100 iterations."""
    X = rows_of(name, 4 * cap // workloads.load(name, BASE_ROWS)[0].nbytes + 1)
    k, form, floor, _ = arguments_of(name).values()

    def fit(algorithm: str) -> tuple[float, float]:
        options = "-k", k, "--covariance", form, "--reg-covar", floor, "--algorithm", algorithm
        options += ("--max-iter", 100) * (algorithm == "em")
        took, result = run_command("fit", data, *options, "--memory", cap, cap=cap)
        return took, result["log_likelihood"] / len(X)

    with tempfile.TemporaryDirectory(dir=workloads.BUILD) as folder:
        np.save(data := Path(folder, "rows.npy"), X)
        return beside_plain_em(f"{name} from disk", len(X), fit)


def whole_on_dask(rows: int, chunk: int) -> Record:
    def fit(algorithm: str) -> tuple[float, float]:
        model = bellmix.dask.GaussianMixture(**arguments_of("sift64"), algorithm=algorithm)
        return seconds(lambda: model.fit(chunks)), model.lower_bound_

    with on_workers(rows_of("sift64", rows), chunk) as (_, chunks):
        return beside_plain_em("sift64 on Dask", rows, fit)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    names = list(workloads.WORKLOADS)
    default = ["sift64", "sift16", "rgb3"]
    parser.add_argument("--workloads", nargs="*", choices=names, default=default, help="from disk")
    parser.add_argument("--cap", type=int, default=64, help="in MiB")
    parser.add_argument("--dask-rows", type=int, default=2_000_000, help="0 leaves Dask out")
    parser.add_argument("--chunk", type=int, default=250_000, help="rows in each of Dask's")
    parser.add_argument("--iterations", type=int, default=10, help="in each fit")
    parser.add_argument("--repeats", type=int, default=1, help="the best is taken")
    parser.add_argument("--whole", action="store_true", help="time default fits beside plain EM")
    given = parser.parse_args()
    warnings.simplefilter("ignore")  # fits are cut short on purpose
    if given.whole:
        records = [whole_from_disk(name, given.cap * MIB) for name in given.workloads]
        records += [whole_on_dask(given.dask_rows, given.chunk)] if given.dask_rows else []
        print_table(records)
        return
    print(f"{processor()}; {given.iterations} iterations\n")
    runs = given.iterations, given.repeats
    if given.workloads:
        print_table([from_disk(name, given.cap * MIB, *runs) for name in given.workloads])
    if given.dask_rows:
        print_table([on_dask(given.dask_rows, given.chunk, *runs)])


if __name__ == "__main__":
    main()
