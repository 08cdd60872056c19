"""Label images from a few per class, and then label images that the fit never saw.

    python examples/images.py [--rows N]

The images are the 8 × 8 handwritten digits of Alpaydin and Kaynak (UCI), which come with
scikit-learn. Pixels share one unit, so they are not standardised. For photographs, give
their folder to Labeler, which runs an image encoder.
"""

import argparse

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sparsetc import AutoClassifier

LABELS_PER_CLASS = 3

parser = argparse.ArgumentParser(description="Label images from a few per class.")
parser.add_argument("--rows", type=int, help="use only this many images")
n_rows = parser.parse_args().rows

digits = load_digits()
images, classes = digits.images[:n_rows], digits.target[:n_rows]
X, X_new, truth, truth_new = train_test_split(
    images.reshape(len(images), -1), classes, test_size=0.2, random_state=0
)

y = np.full(len(X), -1)  # -1 marks an unlabelled row
for digit in np.unique(truth):
    y[np.flatnonzero(truth == digit)[:LABELS_PER_CLASS]] = digit
hidden = y == -1

model = AutoClassifier(random_state=0).fit(X, y)
baseline = LogisticRegression(max_iter=1000).fit(X[~hidden], y[~hidden])

print(f"{len(X):,} images, {np.count_nonzero(~hidden)} of them labelled")
print(f"accuracy: {np.mean(model.transduction_[hidden] == truth[hidden]):.1%}")
print(f"on new images: {model.score(X_new, truth_new):.1%}")
print(f"logistic regression: {baseline.score(X[hidden], truth[hidden]):.1%}")
