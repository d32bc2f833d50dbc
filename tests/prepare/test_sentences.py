import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from graphfit.prepare import sentence_model, sentences
from graphfit.prepare.sentences import DEFAULT_MODEL, fit_encoder, is_free_text, load_encoder

TEXTS = [
    "My parcel never arrived",
    "The package has not been delivered",
    "I forgot my password",
    "I cannot sign in to my account",
]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHFIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def encoder():
    pytest.importorskip("onnxruntime")
    return fit_encoder(TEXTS)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (TEXTS, True),
        (["too expensive", "staff were rude", "long wait at the till"], True),
        (["Steel Water Bottle With Straw, 750 ml", "Wireless Mouse For Laptop And Desktop"], True),
        (["WHERE IS MY ORDER I NEED IT TODAY", "PLEASE CALL ME BACK SOON"], True),
        (["我的卡还没有到请帮我查一下", "请帮我退款谢谢"], True),
        (["Моя карта не пришла", "Верните деньги за заказ"], True),
        (["मेरा कार्ड अभी तक नहीं आया है", "कृपया मेरे पैसे वापस करें"], True),
        (["Green, Mr. John Peter", "de Vries, Mrs. Anna", "Li Wei"], False),
        (["ann lee", "bo chan", "carl white"], False),
        (["王小明", "李华"], False),
        (["AB-1234 X9", "3f2a 9c1e 77b0 d4e5 0a1b"], False),
        (["ann.lee@example.org", "https://example.org/a/long/path/of/words"], False),
        (["12 High St", "3526 Mill Lane"], False),
    ],
)
def test_phrases_are_free_text_and_names_and_codes_are_not(cells, expected):
    assert is_free_text(pd.Series(cells)) == expected


def test_without_the_extra_tfidf_stands_in_and_says_so(monkeypatch):
    monkeypatch.setattr(sentences, "_has_extra", lambda: False)
    fitted = fit_encoder(TEXTS)
    assert "graphfit[text]" in fitted.description
    later = ["forgot pasword", "parcel never arived", "ξ"]
    vectors = load_encoder(json.loads(json.dumps(fitted.to_dict()))).encode(later)
    np.testing.assert_array_equal(vectors, fitted.encode(later))
    np.testing.assert_array_equal(vectors, fit_encoder(TEXTS[::-1]).encode(later))
    assert (vectors[:2] @ fitted.encode(TEXTS).T).argmax(axis=1).tolist() == [2, 0]
    assert not vectors[2].any()
    with pytest.raises(ValueError, match="needs the text extra"):
        fit_encoder(TEXTS, DEFAULT_MODEL)


def test_the_default_encoder_pairs_texts_by_meaning(encoder):
    vectors = pickle.loads(pickle.dumps(encoder)).encode(TEXTS)
    assert vectors.shape == (4, 384)
    assert (vectors @ vectors.T - 2 * np.eye(4)).argmax(axis=1).tolist() == [1, 0, 3, 2]


def test_a_text_is_encoded_once_and_always_alike(encoder, cache, monkeypatch):
    together = encoder.encode(TEXTS)
    shutil.rmtree(cache)
    np.testing.assert_allclose([encoder.encode([text])[0] for text in TEXTS], together, atol=2e-4)
    monkeypatch.delattr(sentence_model, "_Network")
    again = load_encoder(encoder.to_dict()).encode(TEXTS[::-1] * 2)
    np.testing.assert_allclose(again[:4], together[::-1], atol=2e-4)
    assert b"password" not in next(cache.iterdir()).read_bytes()


def test_a_damaged_cache_costs_only_time(encoder, cache):
    expected = encoder.encode(TEXTS)
    next(cache.iterdir()).write_bytes(b"not a database" * 99)
    with pytest.warns(UserWarning, match="Delete it"):
        np.testing.assert_array_equal(encoder.encode(TEXTS), expected)


@pytest.mark.usefixtures("encoder")
def test_the_description_tells_of_cut_texts_and_of_an_unknown_script():
    assert "1 text cut" in fit_encoder([*TEXTS, "word " * 400]).description
    assert "cannot read this script" in fit_encoder(["请帮我退款谢谢", "密码忘记了"]).description


def test_a_folder_serves_until_its_files_change(encoder, tmp_path):
    folder = tmp_path / "encoder"
    shutil.copytree(sentence_model._find_folder(DEFAULT_MODEL, encoder.revision), folder)
    local = fit_encoder(TEXTS, str(folder))
    np.testing.assert_array_equal(local.encode(TEXTS), encoder.encode(TEXTS))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    with pytest.raises(ValueError, match="have changed"):
        local.encode(["a new text"])
    assert not np.allclose(fit_encoder(TEXTS, str(folder)).encode(TEXTS), local.encode(TEXTS))
    Path(folder / "onnx/model.onnx").write_text("cut short")
    with pytest.raises(ValueError, match="cannot be read"):
        fit_encoder(TEXTS, str(folder)).encode(TEXTS)
    with pytest.raises(ValueError, match="ONNX form"):
        fit_encoder(TEXTS, str(tmp_path))


def test_a_failed_download_is_an_error_and_no_change_of_encoder(monkeypatch):
    def fail(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(pytest.importorskip("huggingface_hub"), "snapshot_download", fail)
    with pytest.raises(ValueError, match=r"could not be downloaded.*tfidf"):
        fit_encoder(TEXTS)
