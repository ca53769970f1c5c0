"""Find the penguins whose measurements are least like any other's.

Usage: python examples/find_outliers.py [PICTURE.png]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from bellmix import GaussianMixture

COLUMNS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]

penguins = pd.read_csv(Path(__file__).parent / "data" / "penguins.csv").dropna(subset=COLUMNS)
measurements = penguins[COLUMNS]

model = GaussianMixture(3, n_init=10, tol=1e-6, max_iter=500, random_state=0).fit(measurements)
penguins["surprise"] = -model.score_samples(measurements)
penguins["distance"] = model.mahalanobis(measurements).min(axis=1)  # in standard deviations
outliers = penguins.nlargest(5, "surprise")
print(outliers[["species", *COLUMNS, "surprise", "distance"]].round(1).to_string())

figure, panels = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
for axes, (x, y) in zip(panels, (COLUMNS[:2], COLUMNS[2:]), strict=True):
    dots = axes.scatter(x, y, c="surprise", data=penguins, s=18, cmap="viridis_r")
    axes.scatter(x, y, data=outliers, s=130, facecolors="none", edgecolors="crimson")
    for row, penguin in outliers.iterrows():
        axes.annotate(row, (penguin[x], penguin[y]), xytext=(8, 4), textcoords="offset points")
    axes.set(xlabel=x, ylabel=y, xmargin=0.1, ymargin=0.1)
figure.colorbar(dots, label="surprise (minus the log density)")
figure.suptitle("Palmer penguins, with the five least likely rows circled")

path = sys.argv[1] if len(sys.argv) > 1 else "outliers.png"
figure.savefig(path)
print(f"wrote {path}")
