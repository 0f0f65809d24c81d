"""Special functions, bits, complex numbers, Fourier transforms, audio and random numbers."""

import numpy as np
import pytest

import ingot
from tf_harness import compare, noise, refusal, save_function, tf

raw = tf.raw_ops


def trigonometry(x):
    inside = tf.tanh(x)
    return [
        [f(x) for f in (tf.atan, tf.sinh, tf.cosh, tf.asinh)],
        [f(inside * 0.99) for f in (tf.asin, tf.acos, tf.atanh, tf.tan)],
        [tf.acosh(tf.abs(x) + 1.1), tf.atan2(x, x[:, :1])],
    ]


def special_functions(x):
    positive, zeros = tf.abs(x) * 3 + 0.2, tf.nn.relu(x)
    other, unit = tf.reverse(positive, [1]) ** 2, tf.sigmoid(x * 3)
    return [
        [tf.math.lgamma(positive), tf.math.digamma(positive), tf.math.digamma(tf.floor(x * 3) + 0.3)],
        [tf.math.erfinv(tf.tanh(x)), tf.math.ndtri(unit), tf.math.ndtri(tf.round(unit)), tf.math.ndtri(unit**9)],
        [f(x * 10) for f in (tf.math.bessel_i0e, tf.math.bessel_i1e)],
        [tf.math.bessel_i0(x), tf.math.bessel_i1(x), tf.math.lbeta(positive)],
        [tf.math.igamma(positive, other), tf.math.igammac(other, positive[:, :1]), tf.math.igamma(positive, zeros)],
        [tf.math.betainc(positive, other, unit), tf.math.zeta(positive + 1, other + 1)],
        [tf.math.polygamma(tf.round(unit * 3), positive + 1)],
        [f(zeros, zeros * 2) for f in (tf.math.xlogy, tf.math.xlog1py, tf.math.xdivy)],
    ]


def losses(x):
    return [
        raw.SoftmaxCrossEntropyWithLogits(features=x, labels=tf.nn.softmax(-x)),
        raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=tf.argmin(x, 1)),
        [tf.nn.sigmoid_cross_entropy_with_logits(tf.sigmoid(-x), x), tf.nn.l2_loss(x), tf.reduce_logsumexp(x, 1)],
        raw.ApproximateEqual(x=x, y=tf.round(x), tolerance=0.2),
        [tf.histogram_fixed_width(x, [-1.0, 1.5], 7), tf.math.accumulate_n([x, x * x])],
    ]


def bits(x):
    n, bitwise = tf.cast(x * 1e5, tf.int32), tf.bitwise
    odd = tf.concat([x, x * 1e-35, x * 1e30, x / 0, x * 0], 1)
    words = tf.bitcast(odd, tf.int32)
    return [
        [f(n, n[:, :1] % 20) for f in (bitwise.bitwise_and, bitwise.bitwise_or, bitwise.bitwise_xor)],
        [bitwise.left_shift(n, 5), bitwise.right_shift(n, n % 40), raw.PopulationCount(x=n)],
        [bitwise.invert(n), bitwise.invert(tf.cast(n, tf.uint8)), words, tf.bitcast(words, tf.float32) - odd == 0],
        [tf.bitcast(n, tf.uint8), tf.bitcast(n[:, :2], tf.int64), tf.bitcast(tf.cast(x, tf.half), tf.int16)],
        tf.bitcast(tf.math.nextafter(x, x[:, :1]), tf.uint32),
    ]


def complex_numbers(x):
    z = tf.complex(x, tf.reverse(x, [1]))
    w = z[:, :1] * (1 + 2j) + tf.constant([1j, 2, 3, 4 - 1j, 5, 6], tf.complex64)
    unary = [tf.exp, tf.math.log, tf.sqrt, tf.square, tf.math.conj, tf.math.reciprocal, tf.sign, tf.ones_like]
    results = [f(z) for f in unary] + [z * w, z / w, z - w, z**0.5, tf.cast(x, tf.complex128), tf.reduce_sum(z, 1)]
    results += [tf.matmul(z, w, adjoint_a=True), tf.einsum("ab,cb->ac", z, w), tf.linalg.adjoint(z)]
    results += [
        tf.concat([z, w], 1),
        tf.pad(z, [[0, 1], [2, 0]]),
        tf.where(x > 0, z, tf.constant(2j, tf.complex64, [6])),
    ]
    return [as_real(results), tf.abs(z), tf.math.angle(z), tf.shape(z), tf.cast(z, tf.float32), z == w]


def as_real(tensors):
    return [tf.stack([tf.math.real(z), tf.math.imag(z)]) for z in tensors]


def stateless_random(x):
    shape, seed, random = tf.shape(x), tf.stack([tf.size(x), -7]), tf.random
    draws = [random.stateless_uniform, random.stateless_normal, random.stateless_truncated_normal]
    return [
        [f([shape[0], 7], seed, dtype=dtype) for f in draws for dtype in (tf.float32, tf.float64)],
        [random.stateless_uniform(shape, seed, -5, 1000, dtype) for dtype in (tf.int32, tf.int64)],
        [
            random.stateless_uniform([3], seed, None, None, tf.uint32),
            random.stateless_uniform([5], seed, dtype=tf.half),
        ],
        [raw.StatelessRandomUniform(shape=shape, seed=seed), random.stateless_categorical(x[:1], 9, seed)],
    ]


MATRICES = {"fixed": [(noise(5, 6),)], "unknown": [(noise(5, 6),), (noise(1, 6),), (noise(0, 6),)]}


@pytest.mark.parametrize("sizes", MATRICES)
@pytest.mark.parametrize("family", [trigonometry, special_functions, losses, bits, complex_numbers, stateless_random])
def test_ops_match_tensorflow(tmp_path, device, family, sizes):
    compare(tmp_path, device, family, *MATRICES[sizes])


def test_special_functions_in_float64(tmp_path, device):
    compare(tmp_path, device, special_functions, (noise(20, 6).astype(np.float64),))


@pytest.mark.parametrize("lengths", [[12], [15], [1024], [521], [1042], [7, 300]], ids=str)
def test_fourier_transforms_of_any_length(tmp_path, device, lengths):
    def transforms(x):
        z = tf.complex(x, x * x)
        spectra = [tf.signal.fft(z), tf.signal.ifft(z), tf.signal.rfft(x), tf.signal.rfft(x, [10])]
        return as_real(spectra), tf.signal.irfft(z), tf.signal.irfft(z, [9])

    compare(tmp_path, device, transforms, *[(noise(2, length),) for length in lengths])


def test_complex_numbers_pass_through_branches_and_loops(tmp_path, device):
    def network(x, turns):
        z = tf.cond(turns > 1, lambda: tf.signal.rfft(x), lambda: tf.complex(x, -x))
        _, z = tf.while_loop(lambda i, _: i < turns, lambda i, z: (i + 1, tf.signal.fft(z)), [0, z])
        return as_real([z])

    compare(tmp_path, device, network, *[(noise(2, 6), np.int32(turns)) for turns in (0, 1, 3)])


def test_fourier_transforms_of_several_axes(tmp_path, device):
    def transforms(x):
        z, signal = tf.complex(x, x * x), tf.signal
        spectra = [signal.fft2d(z), signal.ifft3d(z), signal.rfft2d(x), signal.rfft3d(x, [2, 4, 8]), signal.fftshift(z)]
        return as_real(spectra), signal.irfft2d(z), signal.irfft3d(z, [2, 4, 6])

    compare(tmp_path, device, transforms, (noise(3, 5, 6),))


@pytest.mark.parametrize("lengths", [[900], [900, 411]], ids=str)
def test_signal_processing(tmp_path, device, lengths):
    def features(x):
        signal = tf.signal
        spectrum = signal.stft(x, 100, 40, pad_end=True)
        mels = tf.abs(spectrum) @ signal.linear_to_mel_weight_matrix(10, 65, 8000)
        return [
            [signal.mfccs_from_log_mel_spectrograms(tf.math.log(mels + 1e-3)), signal.inverse_stft(spectrum, 100, 40)],
            [signal.dct(x[:, :20], kind) for kind in (1, 2, 3, 4)],
            [signal.inverse_mdct(signal.mdct(x, 16)), signal.kaiser_window(20) * x[:, :20]],
        ]

    compare(tmp_path, device, features, *[(noise(2, length),) for length in lengths])


def test_speech_features(tmp_path, device):
    def features(x, rate):
        power = raw.AudioSpectrogram(input=x, window_size=640, stride=320, magnitude_squared=True)
        return [
            [power, raw.AudioSpectrogram(input=x, window_size=30, stride=50)],
            raw.Mfcc(spectrogram=power, sample_rate=rate),
            raw.Mfcc(spectrogram=power, sample_rate=rate, lower_frequency_limit=300, dct_coefficient_count=40),
        ]

    compare(tmp_path, device, features, (noise(2000, 2), np.int32(16000)), (noise(700, 2), np.int32(8000)))


def test_stateful_random_numbers_are_fresh_and_well_spread(tmp_path, device):
    def draws(x):
        shape = tf.shape(x)
        return [
            [tf.random.uniform(shape), tf.random.uniform(shape), tf.random.normal(shape)],
            [tf.random.truncated_normal(shape), tf.random.uniform(shape, 2, 5, tf.int32), tf.random.shuffle(x)],
            tf.random.categorical(tf.math.log([[0.2, 0.0, 0.8]]), shape[0]),
        ]

    save_function(tmp_path, draws, tf.TensorSpec([None]))
    engine, x = ingot.build(tmp_path, device=device), np.arange(40000, dtype=np.float32)
    first, second = engine(x0=x), engine(x0=x)
    assert all((first[name] != second[name]).any() for name in first)
    assert abs(np.corrcoef(first["y0"], first["y1"])[0, 1]) < 0.04
    moments = {"y0": (0.5, 0.289), "y2": (0, 1), "y3": (0, 0.88), "y4": (3, 0.816), "y6": (1.6, 0.8)}
    for name, expected in moments.items():
        np.testing.assert_allclose([first[name].mean(), first[name].std()], expected, atol=0.04, err_msg=name)
    np.testing.assert_array_equal(np.sort(first["y5"]), x)


def test_a_generator_goes_on_from_call_to_call(tmp_path, device):
    generator = tf.random.Generator.from_seed(5, "philox")
    calls = [(noise(3),), (noise(3),), (noise(9),)]
    compare(tmp_path, device, lambda x: x + generator.normal(tf.shape(x)), *calls, tracked=[generator])


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (tf.signal.rfft, "tf.math.real"),
        (lambda x: tf.abs(tf.tanh(tf.signal.rfft(x))), "Tanh (on complex numbers)"),
        (lambda x: x + tf.random.stateless_uniform([4], [1, 2], alg="threefry"), "other than Philox"),
    ],
)
def test_refusals(tmp_path, network, cause):
    save_function(tmp_path, network, tf.TensorSpec([4]))
    assert cause in refusal(tmp_path)
