"""Lookup tables against TensorFlow, and the ways in which strings enter and leave an engine."""

import shutil

import numpy as np
import pytest

import ingot
from processes import run_ingot
from tf_harness import assert_same, compare, refusal, save_function, tf

lookup = tf.lookup
WORDS = np.array([b"pear", b"", b"fig", b"apple", b"fig\0", "é".encode()], object)
TEXT = tf.TensorSpec([None], tf.string)


def static_table(keys, values, default):
    return lookup.StaticHashTable(lookup.KeyValueTensorInitializer(keys, values), default)


def test_inline_tables(tmp_path, device):
    many = np.random.default_rng(0).permutation(5000) * 2**33
    names = static_table(["apple", "fig", "", "fig"], [1.5, 2.5, 3.5, 2.5], -1.0)
    numbers = static_table(many, [str(n) for n in many], "?")
    small = static_table(np.int32([4, -4]), np.int32([1, 2]), 0)
    buckets = lookup.StaticVocabularyTable(lookup.KeyValueTensorInitializer(["fig", "é"], np.int64([0, 1])), 5)

    def model(x, n):
        sizes = [table.size() for table in (names, numbers, buckets)]
        return names[x], numbers[n], small[tf.cast(n, tf.int32)], buckets[x], sizes, tf.sort(small.export()[0])

    inputs = [(WORDS.reshape(3, 2), np.append(many, [4, -1])), (np.zeros((0, 2), object), np.int64([]))]
    compare(tmp_path, device, model, *inputs, tracked=[names, numbers, small, buckets])


def save_vocabulary_model(folder, text):
    path = folder / "words.txt"
    path.write_bytes(text)
    whole, number = lookup.TextFileIndex.WHOLE_LINE, lookup.TextFileIndex.LINE_NUMBER
    initializers = [
        (lookup.TextFileInitializer(str(path), tf.string, whole, tf.int64, number, value_index_offset=2), -1),
        (lookup.TextFileInitializer(str(path), tf.string, 0, tf.float32, 1, delimiter=",", vocab_size=2), -1.0),
        (lookup.TextFileInitializer(str(path), tf.int64, number, tf.string, 0, delimiter=","), "?"),
    ]
    lines, columns, inverse = tables = [lookup.StaticHashTable(*pair) for pair in initializers]
    return save_function(
        folder / "model", lambda x: [lines[x], columns[x], inverse[lines[x] - 2]], TEXT, tracked=tables
    )


@pytest.mark.parametrize("text", [b"pear,1\nfig,2.5\n a,3\n", b"\xef\xbb\xbfpear,1\r\nfig, 2.5\r\n\r a,3\r"])
def test_vocabulary_file_is_saved_in_the_engine(tmp_path, device, text):
    words = np.array([b"pear", b"fig", b"pear,1", b" a,3", b"\r a,3", b"fig,2.5", b"fig, 2.5"], object)
    expected = save_vocabulary_model(tmp_path, text)(words)
    ingot.build(tmp_path / "model", device=device).save(tmp_path / "engine")
    shutil.rmtree(tmp_path / "model")
    (tmp_path / "words.txt").unlink()
    assert_same(ingot.load(tmp_path / "engine", device=device)(x0=words), expected)


def test_damaged_vocabulary_files(tmp_path):
    save_vocabulary_model(tmp_path, b"pear,1\nfig,2\n")
    for text, message in [
        (b"pear,1\n\nfig,2\n", "line 2 is empty"),
        (b"", "it is empty"),
        (b"pear,1\n", "has 1 lines but must have 2"),
        (b"pear,1\nfig\n", "line 2 has fewer than 2 columns"),
        (b"pear,1\nfig,x\n", "line 2 has no number"),
        (b"pear,1\npear,1\n", "entries 1 and 2 of the table have the same key"),
    ]:
        (tmp_path / "model/assets/words.txt").write_bytes(text)
        assert message in refusal(tmp_path / "model")


def test_assets_in_a_hugging_face_cache(tmp_path, device):
    words = np.array([b"pear", b"fig"], object)
    expected = save_vocabulary_model(tmp_path, b"pear,1\nfig,2\n")(words)
    (tmp_path / "blobs").mkdir()
    for number, file in enumerate([path for path in (tmp_path / "model").rglob("*") if path.is_file()]):
        file.symlink_to(file.rename(tmp_path / "blobs" / str(number)))
    assert_same(ingot.build(tmp_path / "model", device=device)(x0=words), expected)

    (tmp_path / "model/assets/words.txt").unlink()
    (tmp_path / "model/assets/words.txt").symlink_to(tmp_path / "words.txt")
    assert "outside the model's folder" in refusal(tmp_path / "model")


def mutable_tables():
    scalars = lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    vectors = lookup.experimental.MutableHashTable(tf.string, tf.int64, [-1, -2])
    dense = lookup.experimental.DenseHashTable(tf.string, tf.int64, -1, "<empty>", "<gone>", initial_num_buckets=16)
    for table, values in [(scalars, [1, 2, 3]), (vectors, [[1, 2], [3, 4], [5, 6]]), (dense, [4, 5, 6])]:
        table.insert(tf.constant(["fig", "pear", "é"]), tf.constant(values, tf.int64))
        table.remove(tf.constant(["pear"]))
    return [scalars, vectors, dense]


def test_checkpointed_tables(tmp_path, device):
    tables = mutable_tables()

    def model(x):
        own_defaults = tables[0].lookup(x, tf.cast(tf.strings.length(x), tf.int64))
        return [[table.lookup(x), table.size()] for table in tables], own_defaults

    compare(tmp_path, device, model, (WORDS,), (WORDS[:1],), tracked=tables)


def test_a_written_table_is_state(tmp_path, device):
    tables = mutable_tables()

    def model(x):
        results = []
        for table in tables:
            results.append(table.lookup(x))
            table.insert(x, results[-1] + 10)
            table.remove(x[:1])
            results.append(table.size())
        return results

    serve = save_function(tmp_path, model, TEXT, tracked=tables)
    context = ingot.build(tmp_path, device=device).context()
    for words in (WORDS, WORDS[::-1], WORDS[2:4], WORDS[:0], WORDS):
        assert_same(context.run({"x0": words}), serve(words))


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("echo")
    save_function(folder, lambda x: x + "!", tf.TensorSpec([None, None], tf.string))
    return folder


def test_python_takes_every_form_of_strings(echo):
    engine = ingot.build(echo, device="cpu")
    assert engine.inputs[0].dtype == object
    text = [["a", "é😀"], ["", "long enough to leave a small string"]]
    encoded = np.char.encode(text, "utf-8")
    expected = [[item + b"!" for item in row] for row in encoded.tolist()]
    forms = [text, np.array(text), np.array(text, ">U40"), np.array(text, object), tf.constant(text)]
    for form in [*forms, encoded, encoded.tolist(), encoded.astype(object), np.asfortranarray(encoded)]:
        result = engine(x0=form)["y0"]
        assert result.dtype == object and result.tolist() == expected
    assert engine(x0=[[b"zero\0"]])["y0"].tolist() == [[b"zero\0!"]]
    assert engine(x0=[[]])["y0"].shape == (1, 0)
    for bad, message in [([[1]], "must be strings"), ([["a", None]], "NoneType"), ([["\ud800"]], "not valid Unicode")]:
        with pytest.raises(ingot.Error, match=message):
            engine(x0=bad)


def test_the_command_reads_and_writes_strings(echo, tmp_path):
    def run(array, status=0):
        np.savez(tmp_path / "in.npz", x0=array)
        return run_ingot("run", echo, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz", status=status)

    text = np.array([["a", "é😀", ""], ["b", "cc", "d"]])
    encoded = np.char.encode(text, "utf-8")
    for form in (text, text.astype(">U2"), encoded, np.asfortranarray(encoded)):
        run(form)
        np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["y0"], np.char.add(encoded, b"!"))
    assert "astype('S')" in run(text.astype(object), status=1).stderr
