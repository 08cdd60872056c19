"""Sort texts by topic from five labels each, through TF-IDF.

python examples/text_tfidf.py [--rows N]
"""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sparsetc import AutoClassifier

from docstrings import load_texts

texts, truth, y = load_texts()  # y is None where a text has no label
hidden = np.array([label is None for label in y])

X = TfidfVectorizer(sublinear_tf=True, stop_words="english").fit_transform(texts)  # stays sparse
model = AutoClassifier(metric="cosine", random_state=0).fit(X, y)

print(f"{len(texts):,} texts, {np.count_nonzero(~hidden)} of them labelled")
print(f"accuracy: {np.mean(model.transduction_[hidden] == truth[hidden]):.1%}")
print(f"expected from leave-one-out: {1 - model.loo_error_:.1%}")
