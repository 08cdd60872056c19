"""Fill in a mostly empty column of a pandas table.

    python examples/table.py

The table is the wine data of Forina and others (UCI), which comes with scikit-learn.
"""

from sklearn.datasets import load_wine
from sparsetc import Labeler

wines = load_wine(as_frame=True).frame
truth = wines.pop("target").map({0: "first", 1: "second", 2: "third"})
wines["cultivar"] = truth.groupby(truth).sample(4, random_state=0)  # the rest are NaN

job = Labeler(wines, label_column="cultivar")  # it standardises the other columns
results = job.results()

print(job.summary())
print(f"accuracy: {(results['label'] == truth)[results['given'].isna()].mean():.1%}")
print("the rows to label next:")
print(job.suggest(5)[["alcohol", "proline"]].join(results[["label", "confidence"]]))
