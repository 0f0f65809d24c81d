"""tf.strings, hashes and crosses, against TensorFlow."""

import subprocess
import sys

import numpy as np
import pytest

import ingot
from tf_harness import compare_reloaded, refusal, save_function, tf

s = tf.strings


def strings(items):
    return np.vectorize(lambda x: x.encode() if isinstance(x, str) else x, [object])(np.array(items, object))


def parts(x):
    """The dense tensors behind a sparse or ragged one."""
    return tf.nest.flatten(x, expand_composites=True)


WORDS = strings(["Hello  World", "", " padded\t\n", "a,b,,c,", "Ünï ΟΔΟΣ Σ straße İﬁ😀", b"nul\0end\0", "x" * 300, ","])
MALFORMED = strings([b"a\xffb", b"\xe2\x82", b"\xf0\x9f\x98x", b"\xed\xa0\x80", b"\xc0\xaf\x01", b"\xe0\x80\xf4\x90"])
NONE = np.zeros(0, object)
VECTORS = [(WORDS,), (MALFORMED,), (WORDS[1:2],), (NONE,)]
MATRICES = [(WORDS.reshape(2, 4),), (WORDS.reshape(8, 1),), (NONE.reshape(0, 3),), (NONE.reshape(2, 0),)]


def test_elementwise(tmp_path, device):
    def model(x):
        return [
            *(change(x, encoding) for change in (s.lower, s.upper) for encoding in ("", "utf-8")),
            s.strip(x),
            s.length(x),
            s.length(x, unit="UTF8_CHAR"),
            *(tf.io.encode_base64(x, pad) for pad in (False, True)),
            *(tf.io.decode_base64(tf.io.encode_base64(x, pad)) for pad in (False, True)),
            s.regex_full_match(x, r".*[a-c],"),
            s.regex_full_match(x, tf.constant(r"\s*\w*\s*")),
            s.regex_replace(x, r"(\w)(\w)", r"\2\1"),
            s.regex_replace(x, tf.constant("l*"), tf.constant("<>"), replace_global=False),
            tf.equal(x, ""),
            tf.not_equal(",", x),
            tf.equal(x[:, None], x),
            tf.where(tf.equal(x, ""), "none", x),
        ]

    compare_reloaded(tmp_path, device, model, *VECTORS)


def test_regex_when_tensorflow_is_imported_first(tmp_path):
    """TensorFlow then offers its own RE2 to the whole process."""
    save_function(tmp_path, lambda x: s.regex_replace(x, "a+", "b"), tf.TensorSpec([], tf.string))
    program = f"import tensorflow, ingot; print(ingot.build({str(tmp_path)!r}, device='cpu')(x0='caat')['y0'])"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout == b"b'cbt'\n"


def test_case_of_every_letter(tmp_path, device):
    # TensorFlow knows Unicode 13, which lacks these.
    newer = {0x2C2F, 0x2C5F, 0xA7C0, 0xA7C1, *range(0xA7D0, 0xA7DA), *range(0x10570, 0x105BD)}
    codes = sorted({*range(1, 0xD800), *range(0xE000, 0x1F000)} - newer)
    letters = strings([chr(code) for code in codes] + ["ΔΣ.", "ΔΣ'Δ", "Δ.Σ", "1Σ"])
    compare_reloaded(tmp_path, device, lambda x: [s.lower(x, "utf-8"), s.upper(x, "utf-8")], (letters,))


def test_substr(tmp_path, device):
    def model(x, start):
        bounds = [(0, 2), (1, 100), (-2, 1), (2, -1), (1, 0), (start, start + 1)]
        return [s.substr(x, *pair, unit=unit) for pair in bounds for unit in ("BYTE", "UTF8_CHAR")]

    engine = compare_reloaded(
        tmp_path, device, model, (strings([["héllo", "😀ab"], ["abc", "ΟΔΟΣ"]]), np.int32([1, 2]))
    )
    with pytest.raises(ingot.Error, match="no position"):
        engine(x0=[["a", ""], ["", ""]], x1=[0, 0])


def test_split(tmp_path, device):
    def model(x):
        splits = [
            *(tf.raw_ops.StringSplitV2(input=x, sep=sep, maxsplit=n) for sep in ("", ",", "  ") for n in (-1, 0, 1, 2)),
            *(
                tf.raw_ops.StringSplit(input=x, delimiter=d, skip_empty=k)
                for d in ("", ",", ", ")
                for k in (True, False)
            ),
        ]
        return [list(split) for split in splits], parts(s.split(x)), parts(s.bytes_split(x))

    compare_reloaded(tmp_path, device, model, *VECTORS)


def test_join(tmp_path, device):
    def model(x):
        ids = tf.range(tf.shape(x)[0]) * 2 % 3
        return [
            s.join([x, "-", x], separator="\n"),
            s.join([x]),
            x + x[0] + "!",
            *(s.reduce_join(x, axis, keep, ", ") for axis in (0, -1, [0, 1], [1, 0], None) for keep in (False, True)),
            s.unsorted_segment_join(x, ids, 4, "+"),
            s.reduce_join(s.split(tf.reshape(x, [-1])), -1, separator="_"),
        ]

    compare_reloaded(tmp_path, device, model, *MATRICES[:2])


def test_ngrams(tmp_path, device):
    def model(x):
        tokens = s.split(x, ",")
        return parts(
            [
                s.ngrams(tokens, [1, 2, 3]),
                s.ngrams(tokens, 3, "|", ("<", ">")),
                s.ngrams(tokens, [2, 4], pad_values="#", padding_width=1),
                s.ngrams(s.split(x), 4, preserve_short_sequences=True),
                s.ngrams(s.split(x), 6, pad_values="#", padding_width=1, preserve_short_sequences=True),
                s.ngrams(s.split(x).with_row_splits_dtype(tf.int32), 2, pad_values="#"),
            ]
        )

    compare_reloaded(tmp_path, device, model, *VECTORS[:3])


def test_unicode(tmp_path, device):
    def model(x):
        codes = s.unicode_decode(x, "UTF-8")
        return parts(
            [
                s.unicode_decode_with_offsets(x, "UTF-8", replacement_char=63, replace_control_characters=True),
                s.unicode_decode(x, "UTF-8", errors="ignore"),
                s.unicode_split(x, "UTF-8"),
                *(s.unicode_encode(codes, encoding) for encoding in ("UTF-8", "UTF-16-BE", "UTF-32-BE")),
                s.unicode_encode(codes * 600, "UTF-8", replacement_char=63),
                s.unicode_transcode(x, "UTF-8", "UTF-16-BE"),
            ]
        )

    compare_reloaded(tmp_path, device, model, *VECTORS)


def test_as_string(tmp_path, device):
    def model(real, whole):
        reals = [{}, {"precision": 2}, {"scientific": True}, {"shortest": True}, {"width": 12, "fill": "0"}]
        wholes = [{}, {"width": 5}, {"width": 5, "fill": "0"}, {"width": 4, "fill": "-"}, {"fill": "+"}]
        return [
            *(s.as_string(tf.cast(real, t), **options) for options in reals for t in (tf.float32, tf.float64, tf.half)),
            *(s.as_string(tf.cast(whole, t), **options) for options in wholes for t in (tf.int64, tf.int8, tf.uint64)),
            s.as_string(whole > 0),
            s.as_string(s.as_string(whole), width=4),
        ]

    reals = np.array([0, -0.0, 1.5, -2.675, 1e20, 1e-7, np.inf, -np.inf, np.nan])
    compare_reloaded(tmp_path, device, model, (reals, np.int64([0, -7, 123, 2**63 - 1, -(2**63)])))


def test_to_number(tmp_path, device):
    def model(real, whole):
        return [
            s.to_number(real),
            s.to_number(real, tf.float64),
            *(s.to_number(whole, t) for t in (tf.int32, tf.int64)),
        ]

    reals = strings(["1.5", " -2e3 ", "+.5", "7.", "INF", "-inf", "nan", "1e50", "1e-50", "0x1F"])
    engine = compare_reloaded(tmp_path, device, model, (reals, strings(["0", " -12 ", "007", "2147483647"])))
    for bad in ("", "1.5", "2147483648", "1 2"):
        with pytest.raises(ingot.Error, match="string 2 does not spell a number"):
            engine(x0=reals, x1=["1", "2", bad, "3"])


def test_format(tmp_path, device):
    def model(x, text):
        return [
            s.format("{} and {}!", (x, x[0, 0, 1])),
            s.format("<%>", tf.cast(x, tf.int32), placeholder="%", summarize=1),
            s.format("{} {} {}", (tf.cast(x[0], tf.float64), x[0] > 1, x[:0]), summarize=-1),
            s.format("{} {}", (text, text[0])),
        ]

    compare_reloaded(tmp_path, device, model, (np.arange(48, dtype=np.float32).reshape(2, 3, 8) / 7, WORDS[[2, 4, 5]]))


def test_decode_raw(tmp_path, device):
    def model(x):
        types = (tf.uint8, tf.int16, tf.int32, tf.float16)
        return [
            *(tf.io.decode_raw(x, t, little) for t in types for little in (True, False)),
            *(tf.io.decode_raw(x, tf.int16, fixed_length=n) for n in (2, 12)),
        ]

    inputs = [(strings(["abcdefgh", b"\1\2\3\4\0\0\0\0"]),), (strings([""]),), (NONE,)]
    engine = compare_reloaded(tmp_path, device, model, *inputs)
    with pytest.raises(ingot.Error, match="equally long"):
        engine(x0=["abcd", "abcdefgh"])


def test_decode_csv(tmp_path, device):
    def model(x):
        return [
            tf.io.decode_csv(x, [[-1], [0.5], ["none"], tf.constant([9], tf.int64)], na_value="NA"),
            tf.io.decode_csv(x, [tf.constant([2], tf.float64), ["?"]], select_cols=[0, 2]),
            tf.io.decode_csv(x, [["whole"]], field_delim=";", use_quote_delim=False),
        ]

    records = strings(["1,2.5,plain,4", ',NA,"a,""b""",', '"7", 1e3 ,,-8'])
    engine = compare_reloaded(tmp_path, device, model, (records,), (NONE,))
    for bad, message in [("1,2,c", "3 fields instead of 4"), ('1,2,"c,4', "does not close"), ("1,x,c,4", "no number")]:
        with pytest.raises(ingot.Error, match=message):
            engine(x0=[bad])


def test_hashes(tmp_path, device):
    def model(x):
        return [
            s.to_hash_bucket(x, 2**62),
            s.to_hash_bucket_fast(x, 2**62),
            s.to_hash_bucket_fast(x, 7),
            s.to_hash_bucket_strong(x, 1000003, [5, -9]),
            tf.fingerprint(x),
            tf.fingerprint(tf.stack([x, x], 1)),
            tf.fingerprint(tf.stack([s.length(x)] * 3, 1)),
        ]

    random = np.random.default_rng(0)
    compare_reloaded(tmp_path, device, model, (strings([random.bytes(n) for n in range(200)]),), (WORDS,))


def test_crosses(tmp_path, device):
    def model(x, ids):
        words = s.split(x, ",")
        lengths = tf.cast(s.length(s.split(x)), tf.int64) - 3
        sparse = [words.to_sparse(), lengths.to_sparse()]
        columns = [*sparse, ids, x[:, None]]
        keyed = {
            "indices": [column.indices for column in sparse],
            "values": [column.values for column in sparse],
            "shapes": [column.dense_shape for column in sparse],
            "salt": tf.constant([3, 4], tf.int64),
        }
        return parts(
            [
                tf.sparse.cross(columns, separator="+"),
                tf.sparse.cross(sparse),
                tf.sparse.cross_hashed(columns),
                tf.sparse.cross_hashed([ids, ids], 100, hash_key=77),
                tf.ragged.cross([ids, words, sparse[1]]),
                tf.ragged.cross_hashed([sparse[0], ids, lengths], 1000),
                *(
                    list(tf.raw_ops.SparseCrossHashed(**keyed, dense_inputs=dense, num_buckets=n, strong_hash=strong))
                    for strong, n, dense in [(False, 0, columns[2:]), (True, 99, columns[3:])]
                ),
            ]
        )

    ids = np.arange(16).reshape(8, 2) * 2**31 - 5
    compare_reloaded(tmp_path, device, model, (WORDS, ids), (WORDS[1:2], ids[:1]))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda x: s.regex_replace(x, x[0], "a"), "the pattern"),
        (lambda x: s.unicode_transcode(x, "SHIFT-JIS", "UTF-8"), "input_encoding = 'SHIFT-JIS'"),
    ],
)
def test_refusals(tmp_path, model, message):
    save_function(tmp_path, model, tf.TensorSpec([None], tf.string))
    assert message in refusal(tmp_path)
