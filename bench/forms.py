"""One M-step of each covariance form beside mclust's mstep: python bench/forms.py

Both get the same responsibilities: those of a mixture made from a table's known classes. mclust's
inner iterations run to a tolerance of 1e-14. The gain is in nats of the M-step's objective.
"""

import warnings

import numpy as np

import mclust
from bellmix import GaussianMixture
from measure import Record, print_table

MCLUST = """
X <- given("X")
for (form in mclust.options("emModelNames")) {
    fit <- mstep(X, form, given("z"), control = emControl(tol = 1e-14, itmax = 1e5))
    cat(form, nVarParams(form, ncol(X), fit$G), fit$parameters$variance$sigma, "\\n")
}
"""


def matrices(model: GaussianMixture) -> np.ndarray:
    (k, d), covariances = model.means_.shape, model.covariances_
    if model.covariance_type[2] == "I":
        return covariances.reshape(k, -1, 1) * np.eye(d)
    return np.broadcast_to(covariances, (k, d, d))


def objective(covariances: np.ndarray, X: np.ndarray, z: np.ndarray) -> float:
    scatters = np.array([np.cov(X.T, aweights=column, bias=True) for column in z.T])
    traces = np.trace(np.linalg.solve(covariances, scatters), axis1=1, axis2=2)
    return float(-z.sum(0) @ (np.linalg.slogdet(covariances)[1] + traces) / 2)


def compare(name: str) -> dict[str, tuple[float, float, bool]]:
    """For each form: the largest difference in deviations, our gain, and if the counts agree."""
    X, classes = mclust.read_table(mclust.TABLES / f"{name}.csv")
    assert classes is not None
    (n, d), k = X.shape, classes.max() + 1
    weights, means = np.full(k, 1 / k), [X[classes == j].mean(0) for j in range(k)]
    variance = X.var(0).mean() / 4  # every layout can hold this start
    z = GaussianMixture.from_parameters(weights, means, [variance] * k, "VII").predict_proba(X)
    results = {}
    for form, count, *values in mclust.run(MCLUST, X=X, z=z):
        unit = np.eye(d) if form == "EEE" else np.array([np.eye(d)] * k)
        unit = np.ones(k if form[1] == "I" else (k, d)) if form[2] == "I" else unit
        ours = GaussianMixture(k, covariance_type=form, reg_covar=0, max_iter=1)
        ours.set_params(weights_init=weights, means_init=means, precisions_init=unit / variance)
        ours.fit(X)
        theirs = np.array(values, float).reshape(k, d, d)
        deviations = np.sqrt(theirs.diagonal(axis1=1, axis2=2))
        apart = (matrices(ours) - theirs) / deviations[:, None] / deviations[:, :, None]
        p = (ours.bic(X) - ours.aic(X)) / (np.log(n) - 2)
        gain = objective(matrices(ours), X, z) - objective(theirs, X, z)
        results[form] = np.abs(apart).max(), gain, round(p) == int(count) + k * d + k - 1
    return results


def main() -> None:
    warnings.simplefilter("ignore")  # one step does not converge
    tables = [compare(name) for name in mclust.CLASSES]
    records: list[Record] = []
    for form in tables[0]:
        apart, gains, agree = zip(*(table[form] for table in tables), strict=True)
        records.append(
            {
                "form": form,
                "largest difference": f"{max(apart):.0e}",
                "least gain": f"{min(gains):.1e}",
                "greatest gain": f"{max(gains):.1e}",
                "parameter counts": "agree" if all(agree) else "DIFFER",
            }
        )
    print(f"Over {', '.join(mclust.CLASSES)}:\n")
    print_table(records)


if __name__ == "__main__":
    main()
