"""bellmix.bootstrap beside MclustBootstrap: python bench/bootstrap.py

Needs R with mclust. Both start from mclust's fit, taken to its optimum, and make 999 replicates on
one thread. A second run of mclust shows the sampling noise in the weights' and means' errors, and
the last column is our wall time on all threads. The likelihood-ratio tests follow, with 199
replicates each.
"""

import timeit
from functools import partial

import numpy as np

import bellmix
import mclust
from measure import Record, print_table, verdict

CASES = (
    ("faithful", 2, "VVV"),
    ("faithful", 3, "EEE"),
    ("iris", 2, "VEV"),
    ("penguins", 3, "EEE"),
    ("wine", 3, "VVI"),
)

ERRORS = """
X <- given("X")
fit <- Mclust(X, {k}, "{form}", verbose = FALSE, control = emControl(tol = 1e-10))
cat(fit$classification - 1, "\\n")
errors <- function(boot) cat(with(summary(boot, what = "se"), c(pro, mean)), "\\n")
seconds <- cpu(function() resampled <<- MclustBootstrap(fit, verbose = FALSE))
cat(seconds, "\\n")
errors(resampled)
errors(MclustBootstrap(fit, verbose = FALSE))
"""
TEST = """
seconds <- cpu(function() tested <<- mclustBootstrapLRT(given("X"), "{form}", 199, verbose = FALSE))
cat(seconds, "\\n", signif(tested$p.value, 2), "\\n")
"""


def compare_errors(name: str, k: int, form: str) -> Record:
    X, _ = mclust.read_table(mclust.TABLES / f"{name}.csv")
    lines = mclust.run(ERRORS.format(k=k, form=form), X=X)
    labels, (their_seconds,), usual, second = (np.array(line, float) for line in lines)
    model = bellmix.GaussianMixture(k, covariance_type=form, labels_init=labels, n_threads=1)
    resample = partial(bellmix.bootstrap, model.fit(X), X)
    errors, seconds = resample().standard_errors, mclust.cpu_seconds(resample)
    model.n_threads = None
    wall = min(timeit.repeat(resample, number=1, repeat=3))
    ours = np.r_[errors.weights, errors.means.ravel()]
    return {
        "table": f"{name}, {k} {form}",
        "errors over mclust's": f"{(ours / usual).min():.2f} to {(ours / usual).max():.2f}",
        "its second run's": f"{(second / usual).min():.2f} to {(second / usual).max():.2f}",
        "mclust s": float(their_seconds),
        "bellmix s": seconds,
        "ratio": verdict(their_seconds / seconds, 20),
        "wall s, all threads": wall,
    }


def compare_tests(name: str, form: str) -> Record:
    X, _ = mclust.read_table(mclust.TABLES / f"{name}.csv")
    (their_seconds,), theirs = mclust.run(TEST.format(form=form), X=X)
    test = partial(bellmix.likelihood_ratio_test, X, form, n_threads=1)
    return {
        "table": f"{name}, {form}",
        "mclust's p-values": ", ".join(f"{float(p):.2g}" for p in theirs),
        "ours": ", ".join(f"{p:.2g}" for p in test().p_values),
        "mclust s": float(their_seconds),
        "bellmix s": mclust.cpu_seconds(test),
    }


if __name__ == "__main__":
    print_table([compare_errors(*case) for case in CASES])
    print_table([compare_tests("faithful", "EEE"), compare_tests("iris", "VVV")])
