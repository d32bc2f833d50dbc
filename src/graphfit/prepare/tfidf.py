"""Text as TF-IDF weights of runs of letters, reduced to a few hundred columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from graphfit.core.arrays import Floats
from graphfit.prepare.reduction import Projection, fit_projection

# Runs of letters bear misspellings and endings better than words do, and suit every script.
_SETTINGS = {"analyzer": "char_wb", "ngram_range": (2, 4), "sublinear_tf": True}
_MAX_TERMS = 10_000
_MAX_FITTED_TEXTS = 20_000


@dataclass(frozen=True, eq=False)
class Tfidf:
    """An `Encoder` that is learned from the column itself."""

    vectorizer: TfidfVectorizer
    projection: Projection
    description: str

    @classmethod
    def fit(cls, texts: Sequence[str], remark: str = "") -> Self:
        """The encoder of `texts`, whatever their order. `remark` ends its description."""
        sample = sorted(texts)[:: -(-len(texts) // _MAX_FITTED_TEXTS)]
        vectorizer = TfidfVectorizer(max_features=_MAX_TERMS, **_SETTINGS)
        projection = fit_projection(vectorizer.fit_transform(sample))
        return cls(vectorizer, projection, "free text, by TF-IDF" + (remark and f"; {remark}"))

    def encode(self, texts: Sequence[str]) -> Floats:
        """Unit vectors, or zeros for a text that shares nothing with the fitted ones."""
        return normalize(self.projection.apply(self.vectorizer.transform(texts)))

    def to_dict(self) -> dict[str, Any]:
        """Plain values that `json.dumps` takes."""
        return {
            "model": "tfidf",
            "description": self.description,
            "terms": self.vectorizer.get_feature_names_out().tolist(),
            "weights": self.vectorizer.idf_.tolist(),
            "projection": self.projection.to_dict(),
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """Rebuild what `to_dict` gave."""
        vectorizer = TfidfVectorizer(vocabulary=saved["terms"], **_SETTINGS)
        vectorizer.idf_ = np.array(saved["weights"])
        return cls(vectorizer, Projection.from_dict(saved["projection"]), saved["description"])
