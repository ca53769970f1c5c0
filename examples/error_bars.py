"""Measure a star cluster's own spread, which the error bars of its faint stars inflate.

Usage: python examples/error_bars.py gaia-cluster.csv [PICTURE.png]

The table is any extract of the Gaia catalogue with VizieR's column names.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from bellmix import GaussianMixture

stars = pd.read_csv(sys.argv[1])
X, errors = stars[["Plx", "pmRA", "pmDE"]], stars[["e_Plx", "e_pmRA", "e_pmDE"]]
plain, deconvolved = GaussianMixture().fit(X), GaussianMixture().fit(X, errors=errors)
denoised = pd.DataFrame(deconvolved.denoise(X, errors=errors), columns=X.columns)

figure, panels = plt.subplots(1, 2, figsize=(12, 5), layout="constrained", sharex=True, sharey=True)
cases = ("As measured", plain, X), ("Without the errors", deconvolved, denoised)
for axes, (title, model, rows) in zip(panels, cases, strict=True):
    deviations = np.sqrt(model.covariances_[0].diagonal())
    print(f"{title}: deviations of {deviations.round(3)}")
    model.plot(rows, columns=["Plx", "pmRA"], ax=axes)
    axes.set_title(f"{title}: parallaxes spread by {deviations[0]:.3f} mas")

path = sys.argv[2] if len(sys.argv) > 2 else "error_bars.png"
figure.savefig(path)
print(f"wrote {path}")
