"""`Labeler`, with no option but the text's name, against peers on `benchmarks.data.raw`."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.accuracy.supervised import catboost, kernel_ridge
from benchmarks.data import cache
from benchmarks.data.raw import BUDGETS, SEEN, UNSEEN, RawTable, raw_table
from benchmarks.record import markdown
from sparsetc import Labeler
from sparsetc.encoders._choosing import encoder_named
from sparsetc.encoders._embedding import embedded, learnt_state
from sparsetc.encoders._names import DEFAULT_ENCODER

N_DRAWS = 5
FAMILIES = ("CatBoost", "forest", "logistic", "kernel ridge")


def job_of(table: RawTable) -> Labeler:
    kept = cache.folder() / "vectors"
    return Labeler(table.frame, text=table.text or (), cache=kept, n_jobs=1, verbose=False)


def _meaning(texts: pd.Series) -> np.ndarray:
    encoder, kept = encoder_named(DEFAULT_ENCODER), str(cache.folder() / "vectors")
    own = texts.str.strip().tolist()
    return embedded(encoder, learnt_state(encoder, own, kept), own, kept)


class Peers:
    """CatBoost gets the categories and gaps as they are, and the others one-hot codes."""

    def __init__(self, table: RawTable) -> None:
        self.truth, self.parts = table.truth, {}
        rest = table.frame.drop(columns=table.text or [])
        numbers = rest.select_dtypes("number")
        self.categories = [name for name in rest if name not in numbers]
        self.columns = numbers.join(rest[self.categories].fillna("missing").astype(str))
        if rest.shape[1]:
            standard = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
            coded = standard.join(pd.get_dummies(self.columns[self.categories], dtype=float))
            self.parts["table"] = sp.csr_array(coded.to_numpy(float))
        if table.text:
            texts = table.frame[table.text].fillna("")
            words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
            self.parts["words"] = sp.csr_array(words.fit_transform(texts))
            self.parts["meaning"] = sp.csr_array(_meaning(texts))
        if len(self.parts) > 1:
            self.parts["all"] = sp.hstack(list(self.parts.values()), format="csr")

    def labels(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        classes, found = self.truth[rows], {}
        if "table" in self.parts:
            boosting = catboost(iterations=150, depth=4, one_hot_max_size=255, border_count=64)
            boosting.fit(self.columns.iloc[rows], classes, cat_features=self.categories)
            found["CatBoost"] = boosting.predict(self.columns).ravel()
            X = self.parts["table"].toarray()
            forest = RandomForestClassifier(200, random_state=0).fit(X[rows], classes)
            found["forest"] = forest.predict(X)
        for name, X in self.parts.items():
            model = LogisticRegression(C=100 * X.shape[0] / X.power(2).sum(), max_iter=200)
            found[f"logistic on {name}"] = model.fit(X[rows], classes).predict(X)
            found[f"kernel ridge on {name}"] = kernel_ridge(X.astype("f").toarray(), rows, classes)
        return found


def on_raw_table(folder: Path, name: str) -> dict[str, list[float]]:
    """The errors of each draw, under keys such as "100/sparsetc"."""
    table, errors = raw_table(folder, name), defaultdict(list)
    peers, job = Peers(table), job_of(table)
    for budget in BUDGETS:
        for seed in range(N_DRAWS):
            rows = table.labelled(budget, seed)
            job.add_labels(pd.Series(table.truth[rows], rows))
            ours = job.results()["label"].to_numpy()
            job.add_labels(dict.fromkeys(rows.tolist()))
            for method, labels in {"sparsetc": ours, **peers.labels(rows)}.items():
                wrong = np.delete(labels != table.truth, rows)
                errors[f"{budget}/{method}"].append(round(100 * float(wrong.mean()), 3))
    return dict(errors)


def raw_tables_table(results: dict[str, dict[str, list[float]]]) -> str:
    """Of a family's forms, and of the families, the best is picked by the truth."""
    rows = []
    for title, names in (("unseen", UNSEEN), ("seen", SEEN)):
        cases = {
            (name, budget): _means(results[name], budget)
            for name in names
            for budget in BUDGETS
            if name in results
        }
        rows += [[*case, *map(_cell, means)] for case, means in cases.items()]
        if cases:
            means = np.mean(list(cases.values()), axis=0)
            ratio = f"ratio {means[0] / means[-1]:.3f}"
            rows.append([f"mean of the {title}", ratio, *map(_cell, means)])
    return markdown(["set", "labels", "sparsetc", *FAMILIES, "best peer"], rows)


def _means(errors: dict[str, list[float]], budget: int) -> list[float]:
    means = [
        min(
            (float(np.mean(own)) for key, own in errors.items() if key.startswith(start)),
            default=np.nan,
        )
        for start in (f"{budget}/{family}" for family in ("sparsetc", *FAMILIES))
    ]
    return [*means, float(np.nanmin(means[1:]))]


def _cell(error: float) -> str:
    return "" if np.isnan(error) else f"{error:.1f}"
