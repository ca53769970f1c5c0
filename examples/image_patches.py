"""Learn the kinds of patch in a photograph, and draw each one's mean and the ways that it varies.

Usage: python examples/image_patches.py [PICTURE.png]
"""

import sys

import numpy as np
import skimage

from bellmix import GaussianMixture

SIDE, K, Q = 12, 4, 6

photograph = skimage.img_as_float32(skimage.data.astronaut())
patches = skimage.util.view_as_windows(photograph, (SIDE, SIDE, 3), SIDE).reshape(
    -1, SIDE * SIDE * 3
)
# Noise of one grey level, or the black background would be copies of one row.
patches = patches + np.random.default_rng(0).random(patches.shape, np.float32) / 255
seen, unseen = patches[::2], patches[1::2]

diagonal = GaussianMixture(K, covariance_type="diag", random_state=0).fit(seen)
model = GaussianMixture(K, covariance_type="factor", n_factors=Q, random_state=0).fit(seen)
print(f"Other patches score {model.score(unseen):.0f} with factors")
print(f"With diagonal covariances, they score {diagonal.score(unseen):.0f}")

# A row of the picture for each component: its mean, then the principal axes of its loadings.
axes = np.linalg.svd(model.loadings_, full_matrices=False)[2]
axes = 0.5 + axes / (2 * np.abs(axes).max(axis=2, keepdims=True))
tiles = np.concatenate([model.means_[:, None], axes], axis=1).reshape(-1, SIDE, SIDE, 3)
sheet = skimage.util.montage(
    tiles, (1, 1, 1), grid_shape=(K, Q + 1), padding_width=1, channel_axis=3
)

path = sys.argv[1] if len(sys.argv) > 1 else "patches.png"
skimage.io.imsave(path, skimage.img_as_ubyte(sheet.clip(0, 1).repeat(8, 0).repeat(8, 1)))
print(f"wrote {path}")
