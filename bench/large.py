"""Fits from disk and on Dask, beside the same fits in one process's memory."""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
import warnings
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


def rows_of(name: str, rows: int) -> np.ndarray:
    """The workload, repeated as often as it takes."""
    base = workloads.load(name, BASE_ROWS)
    return np.resize(base, (rows, base.shape[1]))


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


def on_dask(rows: int, chunk: int, iterations: int, repeats: int) -> Record:
    """A whole sift64 fit, start included, with a process for each core holding the rows."""
    X, cores = rows_of("sift64", rows), len(os.sched_getaffinity(0))
    arguments = workloads.WORKLOADS["sift64"]._asdict() | {
        "reg_covar": workloads.reg_covar("sift64", BASE_ROWS),
        "algorithm": "em",
        "max_iter": iterations,
        "tol": 0,
        "random_state": 0,
    }
    alone, spread = bellmix.GaussianMixture(**arguments), bellmix.dask.GaussianMixture(**arguments)
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=cores, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        parts = np.array_split(X, -(-rows // chunk))
        held = zip(client.scatter(parts, hash=False, direct=True), parts, strict=True)
        chunks = da.concatenate([da.from_delayed(f, x.shape, x.dtype) for f, x in held]).persist()
        wait(chunks)
        client.run(exec, "import bellmix.dask", {})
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
        f"{cores} workers, s": distributed,
        "overhead": f"{distributed / single - 1:.0%}",
        "MB between workers in a fit": moved / 1e6,
        "largest gap in the means, in deviations": gap(alone, alone.means_, spread.means_),
    }


def bytes_received(client: Client) -> int:
    def received(dask_worker: object) -> int:
        return sum(transfer["total"] for transfer in dask_worker.transfer_incoming_log)

    return sum(client.run(received).values())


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
    given = parser.parse_args()
    warnings.simplefilter("ignore")  # fits are cut short on purpose
    print(f"{processor()}; {given.iterations} iterations\n")
    runs = given.iterations, given.repeats
    if given.workloads:
        print_table([from_disk(name, given.cap * MIB, *runs) for name in given.workloads])
    if given.dask_rows:
        print_table([on_dask(given.dask_rows, given.chunk, *runs)])


if __name__ == "__main__":
    main()
