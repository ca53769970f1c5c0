"""Fit Gaussians and Student's t to flow cytometry, and draw both.

Usage: python examples/heavy_tails.py gvhd-pos.csv [PICTURE.png]

R writes that table with: data(GvHD, package = "mclust"); write.csv(GvHD.pos, row.names = FALSE)
"""

import sys

import matplotlib.pyplot as plt
import pandas as pd

from bellmix import GaussianMixture, StudentMixture

cells = pd.read_csv(sys.argv[1])
figure, panels = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
for axes, estimator in zip(panels, (GaussianMixture, StudentMixture), strict=True):
    model = estimator(6, random_state=0).fit(cells)
    print(model.summary(), end="\n\n")
    model.plot(cells, columns=["CD4", "CD8b"], ax=axes)
    axes.set_title(f"{estimator.__name__}, BIC {model.bic(cells):.0f}")

path = sys.argv[2] if len(sys.argv) > 2 else "heavy_tails.png"
figure.savefig(path)
print(f"wrote {path}")
