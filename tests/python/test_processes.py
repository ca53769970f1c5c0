"""Threads, forks and signals. What depends on a process's state runs in a new one."""

import ctypes.util
import os
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

from bellmix import GaussianMixture
from reference import random_case

PRELUDE = """
import os, signal, threading
import numpy as np
from bellmix import GaussianMixture

X = np.random.default_rng(0).standard_normal((100_000, 7))

def fit(rows=X, **arguments):
    return GaussianMixture(5, max_iter=3, random_state=0, **arguments).fit(rows)

def threads():
    return len(os.listdir("/proc/self/task"))
"""


def run(script, **environment):
    """The words that a script prints. The time limit is only there to end a hang."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    environment = os.environ | environment
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    assert "Exception ignored" not in result.stderr
    return result.stdout.split()


def test_thread_limits_hold():
    script = """
        from threadpoolctl import threadpool_limits
        before = threads()
        with threadpool_limits(1):
            fit().predict(X)
        print(threads() - before)
        fit(n_threads=1).predict(X)
        print(threads() - before)
        fit(n_threads=2).predict(X)
        print(threads() - before)
        fit().predict(X)
        print(threads() - before)
    """
    assert run(script, OMP_NUM_THREADS="3") == ["0", "0", "1", "2"]


@pytest.mark.parametrize("runtime", ["gomp", "omp"])
def test_a_forked_child_fits_after_its_parent(runtime):
    """LLVM's OpenMP answers to GCC's names too, as it does under conda."""
    library = ctypes.util.find_library(runtime) or pytest.skip(f"lib{runtime} is not installed")
    script = """
        parent = fit(n_threads=2)
        if os.fork() == 0:
            signal.alarm(100)
            os._exit(int(fit(n_threads=2).score(X) != parent.score(X)))
        print(os.wait()[1], fit(n_threads=2).score(X) == parent.score(X))
    """
    assert run(script, LD_PRELOAD=library) == ["0", "True"]


def test_a_child_forked_during_a_fit_has_threads_of_its_own():
    script = """
        expected, done = fit(n_threads=3).score(X), threading.Event()
        def keep_fitting():
            while not done.is_set():
                fit(n_threads=3)
        threading.Thread(target=keep_fitting).start()
        for _ in range(3):
            if os.fork() == 0:
                signal.alarm(100)
                os._exit(int(fit(n_threads=3).score(X) != expected or threads() < 3))
            print(os.wait()[1])
        done.set()
    """
    assert run(script) == ["0"] * 3


def test_workers_do_not_inherit_the_one_core_that_openmp_binds_to():
    script = """
        before = set(os.listdir("/proc/self/task"))
        fit(n_threads=64)
        workers = set(os.listdir("/proc/self/task")) - before
        print(len(os.sched_getaffinity(0)), max(len(os.sched_getaffinity(int(w))) for w in workers))
    """
    assert run(script, OMP_PROC_BIND="true") == ["1", str(len(os.sched_getaffinity(0)))]


def test_a_small_fit_stays_small_on_many_threads():
    script = """
        import resource
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        fit(X[:20_000], n_threads=32)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    assert int(*run(script)) < 10_000  # kilobytes


def test_ctrl_c_ends_a_fit_or_a_long_pass_and_keeps_the_earlier_fit():
    """Left alone, the fit would take days and the pass many minutes."""
    script = """
        model = fit().set_params(max_iter=10**8, tol=0)
        before = model.score(X)
        wide = GaussianMixture.from_parameters(
            np.full(128, 1 / 128), np.zeros((128, 256)), np.tile(np.eye(256), (128, 1, 1))
        ).set_params(n_threads=1)
        zeros = np.zeros((2_000_000, 256))
        for call, rows in ((model.fit, X), (model.fit, X[:50]), (wide.score, zeros)):
            try:
                threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
                call(rows)
            except KeyboardInterrupt:
                print("stopped")
        print(model.score(X) == before)
    """
    assert run(script) == ["stopped"] * 3 + ["True"]


def test_no_interrupt_is_lost_among_tiny_fits():
    """Each lands at a random place in the package. A lost one would leave its loop running."""
    script = """
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        rows, stopped = X[:20], 0
        for delay in np.random.default_rng(0).uniform(1e-4, 1e-3, 500):
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                for _ in range(2000):
                    GaussianMixture(random_state=0).fit(rows).predict(rows)
            except KeyboardInterrupt:
                stopped += 1
        print(stopped)
    """
    assert run(script) == ["500"]


def test_other_threads_run_during_a_fit():
    """With forced switches off, this thread can only see the worker where it let go of the GIL."""
    X = random_case(0, 100_000, 16, 16, "full")[1]
    worker = threading.Thread(target=GaussianMixture(16, random_state=0, tol=0.1).fit, args=[X])
    interval, seen = sys.getswitchinterval(), set()
    sys.setswitchinterval(1000)
    try:
        worker.start()
        while frame := sys._current_frames().get(worker.ident):
            seen.add(frame.f_code.co_name)
            time.sleep(0.001)
    finally:
        sys.setswitchinterval(interval)
    assert "run_fit" in seen


def test_one_model_scores_from_several_threads(dtype):
    model, X = random_case(0, 16_000, 12, 8, "full")
    parts = [X[start::16].astype(dtype) for start in range(16)]
    model.means_ += 1  # so that the threads also race to rebuild the library's model
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(model.score_samples, parts * 4))
    for part, result in zip(parts * 4, results, strict=True):
        assert_array_equal(result, model.score_samples(part))


def test_each_thread_gets_its_own_error_message(blobs):
    model = GaussianMixture().fit(blobs)

    def fail_at(row):
        X = blobs.copy()
        X[row] = float("nan")
        with pytest.raises(ValueError, match=rf"row {row}\b"):
            model.predict(X)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(fail_at, range(len(blobs))))
