"""Fill in a mostly empty column of a pandas table.

    python examples/table.py

The table is the wine data of Forina and others (UCI), which comes with scikit-learn.
"""

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sparsetc import AutoClassifier

wines = load_wine(as_frame=True).frame
truth = wines.pop("target").map({0: "first", 1: "second", 2: "third"})
cultivar = truth.groupby(truth).sample(4, random_state=0).reindex(wines.index)  # the rest are NaN

# Distances mean little until the columns share a unit. Text columns, if any, become 0s and 1s.
columns = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")),
    (OneHotEncoder(), make_column_selector(dtype_exclude="number")),
)
model = make_pipeline(columns, AutoClassifier(random_state=0)).fit(wines, cultivar)[-1]

wines["cultivar"] = model.transduction_
wines["confidence"] = model.label_distributions_.max(axis=1)

print(f"{len(wines)} wines, {cultivar.count()} of them labelled")
print(f"accuracy: {(wines['cultivar'] == truth)[cultivar.isna()].mean():.1%}")
print("the least certain:")
print(wines.nsmallest(5, "confidence")[["alcohol", "proline", "cultivar", "confidence"]])
