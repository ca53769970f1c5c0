"""Fits that are killed or interrupted."""

import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

SAMPLE = Path(__file__).resolve().parents[1] / "samples/checkpoint-v1.bin"
STATE = "--checkpoint", "state"


@pytest.fixture
def fit(penguins):
    return "fit", penguins, "-k", 5, "--columns", "3..6", "--missing", "drop"


def stop_after_a_save(bellmix, arguments, number):
    """Runs the command until it has replaced the checkpoint a few times."""
    state = bellmix.folder / "state"
    seen = {state.read_bytes() if state.exists() else b""}
    with subprocess.Popen(
        bellmix.line(*arguments),
        cwd=bellmix.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(seen) < 4 and process.poll() is None:
            seen.add(state.read_bytes() if state.exists() else b"")
            time.sleep(0.001)
        process.send_signal(number)
        output = process.communicate()
    assert process.returncode == -number
    return output


@pytest.mark.parametrize("memory", ["1G", "1M"])
def test_a_killed_fit_resumes_to_the_same_bits(bellmix, fit, memory):
    fit += "--tol", 0, "--memory", memory, "--algorithm", "em"
    for _ in range(2):
        stop_after_a_save(bellmix, (*fit, *STATE, "--max-iter", 10**9), signal.SIGKILL)
    n_saved = bellmix.json(*fit, *STATE, "--max-iter", 0)["n_iter"]
    assert n_saved >= 5
    fit += "--max-iter", n_saved + 5
    resumed = bellmix.json(*fit, *STATE)
    assert f"carrying on from the checkpoint, after iteration {n_saved}\n" in bellmix.notes
    assert resumed == bellmix.json(*fit)


@pytest.mark.parametrize("covariance", ["full", "diag", "tied", "spherical"])
def test_a_fit_can_be_taken_further(bellmix, fit, covariance):
    fit += "--covariance", covariance, "--algorithm", "em"
    bellmix.write("", "state")
    for stop in ("--max-iter", 0), ("--max-iter", 2), ("--tol", 1e-2), ("--tol", 1e-4):
        assert bellmix.json(*fit, *stop, *STATE) == bellmix.json(*fit, *stop)


@pytest.mark.parametrize("k", [6, 12], ids=["SQUAREM", "momentum"])
def test_a_killed_accelerated_fit_resumes_to_the_same_bits(bellmix, k):
    np.save(bellmix.folder / "rows.npy", np.random.default_rng(0).gamma(2, size=(4000, 2)))
    fit = "fit", "rows.npy", "-k", k, "--tol", 0, "--max-iter", 1000
    for _ in range(2):
        stop_after_a_save(bellmix, (*fit, *STATE), signal.SIGKILL)
    resumed = bellmix.json(*fit, *STATE)
    assert "carrying on from the checkpoint" in bellmix.notes
    assert resumed == bellmix.json(*fit)


def test_the_first_version_carries_on_to_the_optimum(bellmix, fit):
    shutil.copy(SAMPLE, bellmix.folder / "state")
    resumed = bellmix.json(*fit, "--restarts", 2, *STATE)
    assert "after iteration 3" in bellmix.notes
    assert resumed["converged"]
    assert resumed["log_likelihood"] > -5206.5300456
    assert bellmix.json(*fit, "--restarts", 2, *STATE) == resumed


def test_a_fit_killed_among_its_sweeps_resumes_to_the_same_bits(bellmix):
    np.save(bellmix.folder / "rows.npy", np.random.default_rng(0).random((150_000, 4), np.float32))
    fit = "fit", "rows.npy", "-k", 16, "--max-iter", 60
    stop_after_a_save(bellmix, (*fit, *STATE), signal.SIGKILL)
    assert bellmix.json(*fit, *STATE) == bellmix.json(*fit)


def test_a_fit_killed_among_its_steps_on_a_sample_resumes_to_the_same_bits(bellmix):
    np.save(bellmix.folder / "rows.npy", np.random.default_rng(0).random((140_000, 1)))
    fit = "fit", "rows.npy", "-k", 4, "--tol", 0
    for _ in range(4):
        stop_after_a_save(bellmix, (*fit, *STATE), signal.SIGKILL)
    resumed = bellmix.json(*fit, *STATE)
    assert "after iteration 0" not in bellmix.notes
    assert resumed == bellmix.json(*fit)


def test_the_second_version_of_the_format_resumes(bellmix, fit):
    """The sample was saved after 5 accelerated iterations."""
    shutil.copy(SAMPLE.with_name("checkpoint-v2.bin"), bellmix.folder / "state")
    resumed = bellmix.json(*fit, *STATE)
    assert "after iteration 5" in bellmix.notes
    assert resumed["log_likelihood"] == pytest.approx(-5108.157, abs=0.05)


def test_the_first_version_of_the_format_resumes(bellmix, fit):
    """The sample was saved in the second restart, after 3 iterations."""
    fit += "--restarts", 2, "--max-iter", 3
    shutil.copy(SAMPLE, bellmix.folder / "state")
    resumed = bellmix.json(*fit, *STATE)
    assert "after iteration 3" in bellmix.notes
    assert resumed["log_likelihood"] == pytest.approx(-5206.5300456, abs=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("-k 4", "5 full components, not 4 full ones"),
        ("--covariance tied", "not 5 tied ones"),
        ("--columns 3..5", "other data: 342 x 4, not 342 x 3"),
        ("--columns 4,3,5,6", "other data: the rows' values"),
        ("--weights year", "other data: the rows' values, weights"),
        ("--seed 1", "another seed"),
        ("--start random", "another kind of start"),
        ("--restarts 2", "another number of restarts"),
        ("--reg-covar 1e-3", "another reg_covar"),
        ("--algorithm em", "another algorithm"),
        ("--freeze means", "another set of frozen"),
        ("--init model.bmx", "another starting model"),
    ],
)
def test_other_data_or_options_are_refused(bellmix, fit, change, message):
    bellmix(*fit, *STATE, "--max-iter", 1, "-o", "model.bmx")
    before = (bellmix.folder / "state").read_bytes()
    assert message in bellmix.error(*fit, *STATE, *change.split())
    assert (bellmix.folder / "state").read_bytes() == before


def test_the_rows_are_known_however_they_are_split_or_stored(bellmix):
    X = np.random.default_rng(0).standard_normal((30_000, 2))
    files = {"all": X, "a": X[:7], "b": X[7:], "edited": np.vstack([X[:-1], X[-1] + [0, 1e-12]])}
    for name, rows in files.items():
        np.save(bellmix.folder / name, rows)
    fit = "fit", "-k", 2, "--max-iter", 1, *STATE
    bellmix(*fit, "all.npy")
    bellmix(*fit, "a.npy", "b.npy", "--memory", "1M")
    assert "other data" in bellmix.error(*fit, "b.npy", "a.npy")
    assert "other data" in bellmix.error(*fit, "edited.npy", "--memory", "1M")


def test_a_file_that_is_no_whole_checkpoint_is_left_alone(bellmix, fit, model):
    whole = SAMPLE.read_bytes()
    for content, cause in [
        (whole[:-9], "cut short"),
        (whole[:500] + bytes([whole[500] ^ 1]) + whole[501:], "checksum"),
        (whole[:8] + b"\3" + whole[9:], "version 3"),
        (model.read_bytes(), "not a bellmix checkpoint"),
    ]:
        state = bellmix.write(content, "state")
        assert cause in bellmix.error(*fit, *STATE)
        assert state.read_bytes() == content
    assert "different files" in bellmix.error(*fit, *STATE, "-o", "state", status=2)
    assert "No such file" in bellmix.error(*fit, "--checkpoint", "absent/state")


def test_ctrl_c_keeps_the_model_so_far(bellmix, fit):
    fit += "--tol", 0, "--algorithm", "em"
    endless = *fit, "--max-iter", 10**9, *STATE, "--json", "-o", "model.bmx"
    printed, notes = stop_after_a_save(bellmix, endless, signal.SIGINT)
    so_far = json.loads(printed)
    assert f"saved the model after iteration {so_far['n_iter']} as model.bmx\n" in notes
    assert so_far["log_likelihood"] is None
    assert bellmix.json("show", "model.bmx")["means"] == so_far["means"]
    assert bellmix.json(*fit, "--max-iter", so_far["n_iter"])["means"] == so_far["means"]
