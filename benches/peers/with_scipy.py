"""The KLD of three principal components, by NumPy and SciPy's gaussian_kde on 256 points."""

import numpy as np
from scipy.stats import gaussian_kde
from timing import serve

truth, model = np.random.default_rng(0).normal(size=(2, 110_000, 128))


def kld() -> float:
    mean = truth.mean(0)
    basis = np.linalg.eigh(np.cov(truth, rowvar=False))[1][:, -3:]
    total = 0.0
    for p, q in zip(((truth - mean) @ basis).T, ((model - mean) @ basis).T, strict=True):
        grid, spacing = np.linspace(p.min(), p.max(), 256, retstep=True)
        p, q = (np.maximum(gaussian_kde(values)(grid), 1e-12) for values in (p, q))
        total += np.sum(p * np.log(p / q)) * spacing
    return total / 3


serve([("statistic/kld/110000x128", 1, kld)])
