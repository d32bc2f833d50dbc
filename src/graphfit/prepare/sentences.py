"""Free text as features: which columns hold it, and which encoder turns it into vectors."""

import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any, Protocol

import pandas as pd

from graphfit.core.arrays import Floats
from graphfit.core.wording import option

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TFIDF = "tfidf"
INSTALL_EXTRA = "pip install 'graphfit[text]'"

_SAMPLE = 1000
_WORD = re.compile(r"(?<!\S)\W*([^\W\d_]{2,})(?:['\u2019-][^\W\d_]+)*\W*(?!\S)")
# Chinese, Japanese, Thai and their like put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_CHARACTERS_A_WORD = 2
# Names are capitalised, and shorter than this. Phrases in small letters may be shorter still.
_TITLE_WORDS = 4.5
_PHRASE_WORDS = 2.25
_MOST_UNKNOWN = 0.1


class Encoder(Protocol):
    """Turns texts into vectors, the same way for every later table."""

    @property
    def description(self) -> str:
        """What is done to the text, for a summary."""

    def encode(self, texts: Sequence[str]) -> Floats:
        """An array of shape (n_texts, n_features) with rows of length 1 at most."""

    def to_dict(self) -> dict[str, Any]:
        """Plain values that `json.dumps` takes. `load_encoder` is the inverse."""


def is_free_text(texts: pd.Series) -> bool:
    """Whether cells that mostly differ hold phrases, and not names or codes.

    >>> is_free_text(pd.Series(["My card is late", "Where is the refund?"]))
    True
    >>> is_free_text(pd.Series(["Ada King", "Mary Fairfax Somerville"]))
    False
    """
    sample = texts.iloc[:: max(1, len(texts) // _SAMPLE)]
    # Vowel signs are no letters to `re`, so the words of Indic scripts would be missed.
    joined = re.sub("[\u0900-\u0dff]", "a", "\n".join(sample))
    spaced, n_unspaced = _UNSPACED.subn(" ", joined)
    words = _WORD.findall(spaced)
    is_prose = 2 * sum(word[0].islower() for word in words) > len(words)
    least = _PHRASE_WORDS if is_prose else _TITLE_WORDS
    return len(words) + n_unspaced / _CHARACTERS_A_WORD >= least * max(len(sample), 1)


def fit_encoder(texts: Sequence[str], model: str | None = None) -> Encoder:
    """The encoder for a column of `texts`.

    Parameters
    ----------
    texts : sequence of str
    model : str, optional
        A name on Hugging Face, a folder, or "tfidf". The default is `DEFAULT_MODEL` where the
        ``text`` extra is installed and that model can read the script, and TF-IDF elsewhere.
    """
    from graphfit.prepare.sentence_model import SentenceModel
    from graphfit.prepare.tfidf import Tfidf

    if model == TFIDF:
        return Tfidf.fit(texts)
    if model is None and not _has_extra():
        return Tfidf.fit(
            texts, f"a sentence encoder also knows synonyms, and errs less: {INSTALL_EXTRA}"
        )
    _require_extra(str(model))
    encoder = SentenceModel.fit(texts, DEFAULT_MODEL if model is None else str(model))
    sample = texts[:: max(1, len(texts) // _SAMPLE)]
    if model is None and encoder.unknown_share(sample) > _MOST_UNKNOWN:
        return Tfidf.fit(
            texts,
            f"the default encoder cannot read this script, and {option('text_model')} can name "
            "one that does",
        )
    return encoder


def load_encoder(saved: Mapping[str, Any]) -> Encoder:
    """Rebuild what `Encoder.to_dict` gave. A sentence model's files are opened on first use."""
    from graphfit.prepare.sentence_model import SentenceModel
    from graphfit.prepare.tfidf import Tfidf

    if saved["model"] == TFIDF:
        return Tfidf.from_dict(saved)
    _require_extra(saved["model"])
    return SentenceModel(**saved)


def _has_extra() -> bool:
    return all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers")))


def _require_extra(model: str) -> None:
    if not _has_extra():
        raise ValueError(f"The text encoder {model} needs the text extra: {INSTALL_EXTRA}")
