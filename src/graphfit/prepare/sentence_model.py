"""A pretrained sentence encoder in ONNX form, from Hugging Face or from a folder."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
from rich.console import Console
from rich.progress import track

from graphfit.core.arrays import Floats
from graphfit.core.wording import option
from graphfit.kernels.workers import thread_count
from graphfit.prepare.text import counted
from graphfit.prepare.vector_cache import VectorCache

MAX_TOKENS = 256
_TOKENS_A_BATCH = 512
_NETWORKS = ("onnx/model.onnx", "model.onnx")
_TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
# The same weights, from a repository that holds nothing but their ONNX form.
_ONNX_COPIES = {"sentence-transformers/all-MiniLM-L6-v2": "Xenova/all-MiniLM-L6-v2"}


@dataclass(frozen=True)
class SentenceModel:
    """An `Encoder` that names its files, so that it is small to save and to pickle.

    Attributes
    ----------
    model : str
        A name on Hugging Face, or the full path of a folder.
    revision : str or None
        The commit on Hugging Face.
    checksum : str
        Of the files. Other weights would give vectors that mean nothing to a fitted model.
    """

    model: str
    revision: str | None
    checksum: str
    description: str

    @classmethod
    def fit(cls, texts: Sequence[str], model: str) -> Self:
        """Find the files of `model`, and download them if need be."""
        is_folder = Path(model).expanduser().is_dir()
        model = str(Path(model).expanduser().resolve()) if is_folder else model
        folder = _find_folder(model, None)
        long = _tokenize(folder, [text for text in texts if len(text) > MAX_TOKENS // 2])
        description = f"free text, encoded by {model}"
        if n_cut := sum(len(tokens) == MAX_TOKENS for tokens in long):
            description += f"; {counted(n_cut, 'text')} cut after {MAX_TOKENS} words or word parts"
        return cls(model, None if is_folder else folder.name, _checksum(folder), description)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that `json.dumps` takes."""
        return asdict(self)

    def unknown_share(self, texts: Sequence[str]) -> float:
        """The share of the tokens of `texts` that a BERT vocabulary lacks."""
        folder = _find_folder(self.model, self.revision)
        tokens = np.concatenate([ids[1:-1] for ids in _tokenize(folder, texts)])
        return float((tokens == _tokenizer(folder).token_to_id("[UNK]")).sum() / (len(tokens) or 1))

    def encode(self, texts: Sequence[str]) -> Floats:
        """Unit vectors. Each is computed once, and then kept in the user's cache."""
        with VectorCache(self.checksum) as cache:
            vectors = cache.read(texts)
            if new := sorted(set(texts) - vectors.keys()):
                for batch in self._compute(new):
                    cache.write(batch)
                    vectors |= batch
        return np.array([vectors[text] for text in texts], dtype=np.float64)

    def _compute(self, texts: list[str]) -> Iterator[dict[str, np.ndarray]]:
        folder = _find_folder(self.model, self.revision)
        if _checksum(folder) != self.checksum:
            raise ValueError(
                f"The files of the text encoder {self.model} have changed since the model was "
                "fitted. Put the earlier ones back, or fit the model again."
            )
        network, tokens = _Network(folder), _tokenize(folder, texts)
        batches = list(_batches([len(ids) for ids in tokens]))
        console = Console(stderr=True)
        # Whole batches on separate threads keep the cores busier than one batch shared by all.
        threads = ThreadPoolExecutor(thread_count(None))
        try:
            results = threads.map(lambda batch: network([tokens[i] for i in batch]), batches)
            for batch, vectors in track(
                zip(batches, results, strict=True),
                f"Encoding {counted(len(texts), 'text')}",
                len(batches),
                console=console,
                transient=True,
                disable=not (console.is_terminal or console.is_jupyter),
            ):
                yield {texts[i]: vector for i, vector in zip(batch, vectors, strict=True)}
        finally:
            threads.shutdown(cancel_futures=True)


class _Network:
    """The transformer and its pooling."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime

        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(
                _network_file(folder), settings, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # onnxruntime's errors have no common base
            raise _unreadable(folder, error) from error
        pooling = folder / _POOLING
        self._takes_first_token = pooling.exists() and json.loads(pooling.read_bytes()).get(
            "pooling_mode_cls_token"
        )

    def __call__(self, tokens: list[list[int]]) -> np.ndarray:
        ids = np.array(tokens, dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        inputs = {wanted.name: given.get(wanted.name) for wanted in self._session.get_inputs()}
        vectors = self._session.run(None, inputs)[-1]
        if vectors.ndim == 3:  # one vector a token
            vectors = vectors[:, 0] if self._takes_first_token else vectors.mean(axis=1)
        # Rounded as the cache rounds, so that a first run and a second agree.
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Positions of texts of one length, which need no padding."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    for length, group in groupby(order, lengths.__getitem__):
        alike, size = list(group), _TOKENS_A_BATCH // max(length, 1)
        yield from (alike[start : start + size] for start in range(0, len(alike), size))


def _tokenize(folder: Path, texts: Sequence[str]) -> list[list[int]]:
    from tokenizers import Truncation

    cut = Truncation(max_length=MAX_TOKENS)
    encodings = _tokenizer(folder).encode_batch(list(texts), padding=None, truncation=cut)
    return [encoding.ids for encoding in encodings]


@lru_cache(maxsize=1)
def _tokenizer(folder: Path) -> Any:
    from tokenizers import Tokenizer

    try:
        return Tokenizer.from_file(str(folder / _TOKENIZER)).compile()
    except Exception as error:  # the library raises Exception itself
        raise _unreadable(folder, error) from error


def _unreadable(folder: Path, error: Exception) -> ValueError:
    return ValueError(
        f"The text encoder in {folder} cannot be read ({error}). Delete it, and fetch it again."
    )


def _network_file(folder: Path) -> Path | None:
    return next((folder / name for name in _NETWORKS if (folder / name).is_file()), None)


def _is_complete(folder: Path) -> bool:
    return _network_file(folder) is not None and (folder / _TOKENIZER).is_file()


def _checksum(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in (_network_file(folder), folder / _TOKENIZER, folder / _POOLING):
        if path and path.exists():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _find_folder(model: str, revision: str | None) -> Path:
    folder = Path(model) if Path(model).is_absolute() else _download(model, revision)
    if not folder.is_dir():
        raise ValueError(f"The text encoder's folder {model} is gone. Put it back, or fit again.")
    if not _is_complete(folder):
        raise ValueError(
            f"The text encoder {model} needs the files {_TOKENIZER} and {_NETWORKS[0]}, and one is "
            f"not there. Give {option('text_model')} a sentence encoder in ONNX form."
        )
    return folder


def _download(model: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    def snapshot(**options: Any) -> Path:
        name, files = _ONNX_COPIES.get(model, model), [*_NETWORKS, _TOKENIZER, _POOLING]
        return Path(snapshot_download(name, revision=revision, allow_patterns=files, **options))

    try:
        with suppress(FileNotFoundError):  # the network is asked only for what is not at hand
            if _is_complete(folder := snapshot(local_files_only=True)):
                return folder
        return snapshot()
    except Exception as error:  # each HTTP client that the library has used has its own errors
        offline = f"fit with a folder as {option('text_model')}, or {option('text_model', 'tfidf')}"
        raise ValueError(
            f"The text encoder {model} is not a folder, and could not be downloaded from Hugging "
            f"Face ({type(error).__name__}). Check the name and the connection. With no network, "
            f"{offline}."
        ) from error
