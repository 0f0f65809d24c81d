"""Fused recurrent ops, and CTC decoding."""

import numpy as np
import pytest

import ingot
from tf_harness import assert_same, compare, noise, save_function, tf

raw = tf.raw_ops


def block_ops(x):
    state = tf.tanh(x[0, :, :2])
    lstm = {"cs_prev": state * 4, "h_prev": state, "w": noise(6, 8), "b": noise(8)}
    lstm |= {name: noise(2, seed=seed) for seed, name in enumerate(["wci", "wcf", "wco"])}
    steps = tf.shape(x, tf.int64)[0]
    shorter = raw.BlockLSTMV2(seq_len_max=steps - 1, x=x, **lstm)
    return [
        [raw.LSTMBlockCell(x=x[0], **lstm), raw.LSTMBlockCell(x=x[0], **lstm, use_peephole=True, cell_clip=-1)],
        [raw.BlockLSTM(seq_len_max=steps, x=x, **lstm, use_peephole=True, forget_bias=0.5), shorter.cs, shorter.h],
        raw.GRUBlockCell(x=x[0], h_prev=state, w_ru=noise(6, 4), w_c=noise(6, 2), b_ru=noise(4), b_c=noise(2)),
    ]


def decoders(x):
    lengths = tf.shape(x)[0] - tf.range(tf.shape(x)[1]) * 2
    return [
        raw.CTCGreedyDecoder(inputs=x, sequence_length=lengths, merge_repeated=True),
        raw.CTCGreedyDecoder(inputs=x, sequence_length=lengths, blank_index=0),
    ]


@pytest.mark.parametrize("shapes", [[(6, 3, 4)], [(6, 3, 4), (9, 1, 4)]], ids=["fixed", "unknown"])
@pytest.mark.parametrize("family", [block_ops, decoders])
def test_ops_match_tensorflow(tmp_path, device, family, shapes):
    compare(tmp_path, device, family, *[(noise(*shape),) for shape in shapes])


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_keras_layers_exported_beside_a_gpu(tmp_path, device, monkeypatch, kind):
    """TensorFlow cannot run cuDNN's op on a CPU, so the expected values come from the same layer without it."""
    keras = pytest.importorskip("keras")
    options = {"return_sequences": True, "return_state": True, "zero_output_for_mask": True}
    layer = getattr(keras.layers, kind)(5, bias_initializer="random_normal", **options)
    x, lengths = noise(3, 7, 4), np.int32([7, 2, 5])

    def network(x, lengths):
        return layer(x, mask=tf.sequence_mask(lengths, tf.shape(x)[1]))

    expected = {f"y{i}": y for i, y in enumerate(network(x, lengths))}
    monkeypatch.setattr("keras.src.backend.tensorflow.rnn._is_gpu_available", lambda: True)
    monkeypatch.setattr(tf.sysconfig, "get_build_info", lambda: {"is_cuda_build": True, "is_rocm_build": False})
    specs = tf.TensorSpec([None, None, 4]), tf.TensorSpec([None], tf.int32)
    serve = save_function(tmp_path, network, *specs, tracked=[layer])
    assert "CudnnRNNV3" in {op.type for op in serve.get_concrete_function().graph.get_operations()}
    assert_same(ingot.build(tmp_path, device=device)(x0=x, x1=lengths), expected)


@pytest.mark.parametrize("op", ["CudnnRNN", "CudnnRNNV2"])
def test_earlier_cudnn_ops(tmp_path, device, op):
    layer = pytest.importorskip("keras").layers.LSTM(5, bias_initializer="random_normal", return_sequences=True)
    x, start = noise(3, 7, 4), np.zeros((1, 3, 5), np.float32)
    expected = {"y0": layer(x)}
    kernel, recurrent_kernel, bias = layer.get_weights()
    parameters = np.concatenate([kernel.T.ravel(), recurrent_kernel.T.ravel(), bias / 4, bias * 0.75])

    def network(x):
        steps = tf.transpose(x, [1, 0, 2])
        result = getattr(tf.raw_ops, op)(input=steps, input_h=start, input_c=start, params=parameters)
        return tf.transpose(result.output, [1, 0, 2])

    save_function(tmp_path, network, tf.TensorSpec([3, None, 4]))
    assert_same(ingot.build(tmp_path, device=device)(x0=x), expected)
