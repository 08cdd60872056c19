"""A Gaussian field over a graph's regions, which says how much one more label would reveal."""

import numpy as np
import scipy.linalg

from sparsetc._runtime.matrix import Array

# Accuracy moved by under a point for a DECAY of 0.2, or a LABEL_VARIANCE of 0.1.
DECAY = 0.05  # added to the normalised Laplacian; a label informs about 1/√DECAY regions around
LABEL_VARIANCE = 1.0  # against a region's own variance of 1


class Field:
    """The covariance (L + τI)⁻², scaled to a unit diagonal, given each region's labels."""

    def __init__(self, links: Array, label_counts: Array) -> None:
        roots = np.sqrt(np.maximum(links.sum(axis=1), 1))
        shifted = (1 + DECAY) * np.eye(len(links)) - links / np.outer(roots, roots)
        factor = scipy.linalg.inv(shifted)
        factor /= np.linalg.norm(factor, axis=1, keepdims=True)
        self.covariance = factor @ factor.T
        if len(seen := np.flatnonzero(label_counts)):
            shared = self.covariance[seen]
            observed = shared[:, seen] + np.diag(LABEL_VARIANCE / label_counts[seen])
            self.covariance -= shared.T @ scipy.linalg.solve(observed, shared, assume_a="pos")

    def gains(self, weights: Array) -> Array:
        """How far a label in each region would lower the weighted sum of all variances."""
        return weights @ self.covariance**2 / (self.covariance.diagonal() + LABEL_VARIANCE)

    def observe(self, region: int) -> None:
        """Add a label. The variances do not depend on which one it is."""
        shared = self.covariance[region]
        self.covariance -= np.outer(shared, shared / (shared[region] + LABEL_VARIANCE))
