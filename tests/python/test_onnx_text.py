"""Strings, against ONNX Runtime."""

import numpy as np
import pytest

from onnx_models import Fed, OpCase, ints


def text(*words, free=(0,)):
    return Fed(np.array(words, object), free)


SENTENCES = text("the cat, the hat", "", "  größe x  12;b ", "a")
TOKENIZER = {"domain": "com.microsoft", "pad_value": "#"}
NGRAMS = {"ngram_counts": [0, 2, 6], "ngram_indexes": [4, 0, 2, 1, 3], "min_gram_length": 1, "max_gram_length": 3}
WEIGHTS = [0.5, 2.0, 3.0, 4.0, 5.0]


@pytest.mark.parametrize(
    "case",
    [
        OpCase("StringConcat", text(["a"], ["é"]), text("x", "", "yz"), opset=20),
        OpCase("Equal", text(["a"], ["é"]), text("a", "", "é"), opset=20),
        OpCase("RegexFullMatch", SENTENCES, pattern="[a-z, ]*", opset=20),
        OpCase("StringSplit", SENTENCES, results=2, opset=20),
        OpCase("StringSplit", SENTENCES, results=2, maxsplit=1, opset=20),
        OpCase("StringSplit", text(["a,,b", ""], [",", "c"]), results=2, delimiter=",", opset=20),
        OpCase("Tokenizer", SENTENCES, tokenexp=r"\pL+|\d", mark=0, mincharnum=2, **TOKENIZER),
        OpCase("Tokenizer", SENTENCES, separators=[" ", "[,;]"], mark=1, mincharnum=1, **TOKENIZER),
        OpCase("Tokenizer", text(["ab", "ö"], ["", "xyz"]), separators=[""], mark=1, mincharnum=1, **TOKENIZER),
        OpCase(
            "TfIdfVectorizer",
            text(list("abcabxc"), list("aaxbbca"), free=(0, 1)),
            pool_strings=list("ababbcabc"),
            mode="TFIDF",
            max_skip_count=2,
            weights=WEIGHTS,
            **NGRAMS,
        ),
        OpCase(
            "TfIdfVectorizer",
            ints(1, 2, 3, 9, 2, 1),
            pool_int64s=[1, 2, 1, 2, 2, 3, 1, 2, 3],
            mode="IDF",
            max_skip_count=0,
            weights=WEIGHTS,
            **NGRAMS,
        ),
    ],
    ids=str,
)
def test_op(case, device, tmp_path):
    case.check(tmp_path, device)
