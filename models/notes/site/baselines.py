"""The paper's conventional baselines, on TF-IDF weighted words."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

Scorer = Callable[[Sequence[str]], list[float]]


def fit(texts: Sequence[str], falls: Sequence[bool], seed: int) -> Iterator[tuple[str, Scorer]]:
    words = TfidfVectorizer(sublinear_tf=True)
    features = words.fit_transform(texts)
    kinds = {"tfidf_svm": LinearSVC, "tfidf_logistic": LogisticRegression, "tfidf_tree": DecisionTreeClassifier}
    for name, kind in kinds.items():
        yield name, partial(_score, words, kind(class_weight="balanced", random_state=seed).fit(features, falls))


def _score(words: TfidfVectorizer, model: Any, texts: Sequence[str]) -> list[float]:
    features = words.transform(texts)
    scores = (
        expit(model.decision_function(features))
        if isinstance(model, LinearSVC)
        else model.predict_proba(features)[:, 1]
    )
    return [float(score) for score in scores]
