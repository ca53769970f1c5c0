"""Split a photograph into regions by colour, and show where the split is uncertain.

Usage: python examples/segment_photograph.py [PICTURE.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import skimage.data

from bellmix import GaussianMixture

photograph = skimage.data.coffee()
pixels = photograph.reshape(-1, 3).astype(np.float32)  # float32 takes the fastest kernels

# Colours are whole numbers, so no component should be narrower than one step.
model = GaussianMixture(6, reg_covar=1.0, random_state=0).fit(pixels)
responsibilities = model.predict_proba(pixels).reshape(*photograph.shape[:2], -1)
palette = model.means_.round().astype(np.uint8)
for colour, weight in zip(palette, model.weights_, strict=True):
    print(f"#{colour.tobytes().hex()}  {weight:4.0%} of the pixels")

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3), layout="constrained")
left.imshow(photograph)
left.set_title("Photograph")
middle.imshow(palette[responsibilities.argmax(axis=2)])
middle.set_title("Mean colour of the likeliest component")
figure.colorbar(right.imshow(responsibilities.max(axis=2), cmap="magma"), shrink=0.8)
right.set_title("Probability of that component")
for axes in (left, middle, right):
    axes.set_axis_off()

path = sys.argv[1] if len(sys.argv) > 1 else "segments.png"
figure.savefig(path)
print(f"wrote {path}")
