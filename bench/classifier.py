"""MixtureClassifier beside MclustDA: python bench/classifier.py

Needs R with mclust, which also supplies two of the tables. Both have their defaults, and learn from
every other row and classify the rest, and then the other way round.
"""

from functools import partial

import numpy as np

import mclust
from bellmix import MixtureClassifier
from measure import Record, print_table

MCLUST = """
X <- given("X"); y <- given("y")[, 1]; odd <- seq_along(y) %% 2 == 1
errors <- function(train) {
    model <- MclustDA(X[train, ], y[train], verbose = FALSE)
    sum(as.character(predict(model, X[!train, ])$classification) != y[!train])
}
seconds <- cpu(function() total <<- errors(odd) + errors(!odd))
cat(seconds, total, "\\n")
"""
PRINT = "write.table(data.matrix({}), row.names = FALSE, col.names = FALSE)"


def count_errors(X: np.ndarray, y: np.ndarray) -> int:
    odd = np.arange(len(y)) % 2 == 0
    return sum(
        (MixtureClassifier(n_threads=1).fit(X[rows], y[rows]).predict(X[~rows]) != y[~rows]).sum()
        for rows in (odd, ~odd)
    )


def main() -> None:
    tables = {name: mclust.read_table(mclust.TABLES / f"{name}.csv") for name in mclust.CLASSES}
    for name in "thyroid", "diabetes":
        values = np.array(mclust.run(PRINT.format(name)), float)
        tables[name] = values[:, 1:], values[:, 0].astype(int)
    records: list[Record] = []
    for name, (X, y) in tables.items():
        assert y is not None
        ((seconds, errors),) = mclust.run(MCLUST, X=X, y=y)
        records.append(
            {
                "table": f"{name}, {len(X)} x {X.shape[1]}",
                "MclustDA's errors": int(errors),
                "ours": count_errors(X, y),
                "mclust s": float(seconds),
                "bellmix s": mclust.cpu_seconds(partial(count_errors, X, y)),
            }
        )
    print_table(records)


if __name__ == "__main__":
    main()
