"""bellmix.select beside mclustBIC, over all 14 forms: python bench/selection.py [CSV ...]

Needs R with mclust (Debian's r-cran-mclust). Tables of your own must hold only numbers, under a
header. Both get one thread, and times are CPU times that leave out reading.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import bellmix
import mclust
from measure import Record, print_table, processor, verdict

MCLUST = """
X <- given("X")
seconds <- cpu(function() found <<- mclustBIC(X, verbose = FALSE))
best <- summary(found, X)
cat(seconds, -max(found, na.rm = TRUE), best$G, best$modelName, "\\n")
cat(best$classification, "\\n")
"""


def agreement(selection: bellmix.Selection, X: np.ndarray, classes: np.ndarray) -> Record:
    """The adjusted Rand index of the fit that each rule chooses."""
    sound = [row for row in selection.table if not row["flaw"]]
    chosen = {
        "ours by BIC": sound[0],
        "by ICL": min(sound, key=lambda row: row["icl"]),
        "given k": next(row for row in sound if row["n_components"] == len(set(classes))),
    }
    models = {
        rule: selection.model(row["n_components"], row["covariance_type"])
        for rule, row in chosen.items()
    }
    return {rule: f"{adjusted_rand_score(classes, m.predict(X)):.2f}" for rule, m in models.items()}


def compare(path: Path) -> tuple[Record, Record | None]:
    X, classes = mclust.read_table(path)
    (their_seconds, their_bic, k, form), labels = mclust.run(MCLUST, X=X)
    select = partial(bellmix.select, X, covariance_types="all", n_threads=1)
    selection, seconds = select(), mclust.cpu_seconds(select)
    best, ratio = selection.table[0], float(their_seconds) / seconds
    record = {
        "table": f"{path.stem}, {len(X)} x {X.shape[1]}",
        "mclust's choice": f"{k} {form}",
        "its BIC": f"{float(their_bic):.2f}",
        "our choice": f"{best['n_components']} {best['covariance_type']}",
        "our BIC": f"{best['bic']:.2f}" + " (WORSE)" * (best["bic"] > float(their_bic) + 1e-3),
        "mclust s": float(their_seconds),
        "bellmix s": seconds,
        "ratio": verdict(ratio, 15) if path.stem == "gvhd-pos" else f"{ratio:.1f}x",
    }
    if classes is None:
        return record, None
    theirs = {"table": path.stem, "mclust": f"{adjusted_rand_score(classes, labels):.2f}"}
    return record, theirs | agreement(selection, X, classes)


def main() -> None:
    paths = [Path(path) for path in sys.argv[1:]] or [
        mclust.TABLES / f"{name}.csv"
        for name in pd.read_csv(mclust.TABLES / "best-known.csv").table
    ]
    print(f"{processor()}; one thread each\n")
    records, agreements = zip(*map(compare, paths), strict=True)
    print_table(records)
    if any(agreements):
        print("\nAgreement with the known classes:\n")
        print_table([record for record in agreements if record])


if __name__ == "__main__":
    main()
