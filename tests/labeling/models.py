"""One fitted model of each kind that the audit, the queries and the report must serve."""

import numpy as np
import scipy.sparse as sp
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sparsetc import (
    AutoClassifier,
    LeaveOneOutSearch,
    PoissonClassifier,
    TransductiveClassifier,
    neighbor_graph,
)
from sparsetc.regularizers import GlobalLinear, Laplacian


def transductive(regularizer=None, **settings):
    return TransductiveClassifier(regularizer, random_state=0, **settings)


FITS = {
    "local": lambda X, y: transductive().fit(X, y),
    "clamped": lambda X, y: transductive(C=np.inf).fit(X, y),
    "iterative": lambda X, y: transductive(solver="amg").fit(X, y),
    "prior": lambda X, y: transductive(class_prior="uniform").fit(X, y),
    "sparse-cosine": lambda X, y: transductive(metric="cosine").fit(sp.csr_array(X), y),
    "no-graph": lambda X, y: transductive(GlobalLinear()).fit(X, y),
    "no-X": lambda X, y: transductive(Laplacian(6)).fit(None, y, graph=neighbor_graph(X, 6)),
    "auto": lambda X, y: AutoClassifier(random_state=0).fit(X, y),
    "poisson": lambda X, y: PoissonClassifier(random_state=0).fit(X, y),
    "search": lambda X, y: LeaveOneOutSearch(transductive(), {"C": [1, 10]}).fit(X, y),
    "pipeline": lambda X, y: make_pipeline(StandardScaler(), transductive()).fit(X, y),
}


def blobs(sizes=(80, 80, 80), labeled=12, seed=0):
    """Gaussians that barely touch, one after another. Returns X, y and the truth."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(truth), 6)) + 5 * np.eye(6)[truth]
    places = np.concatenate([np.arange(size) for size in sizes])
    return X, np.where(places < labeled, truth, -1), truth
