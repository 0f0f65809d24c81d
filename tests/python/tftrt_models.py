"""Small SavedModels of the kinds that people convert with TF-TRT."""

import numpy as np

from tf_harness import noise, tf


class Classifier(tf.Module):
    """Convolutions, with a second signature for the features."""

    def __init__(self, depthwise=False):
        self.stem = tf.Variable(noise(3, 3, 3, 16) / 5)
        self.body = tf.Variable(noise(3, 3, 16, 1) / 3 if depthwise else noise(3, 3, 16, 16) / 12)
        self.head = tf.Variable(noise(16, 10))
        self.depthwise = depthwise

    def features(self, images):
        x = tf.nn.relu6(tf.nn.conv2d(images, self.stem, 2, "SAME"))
        convolve = tf.nn.depthwise_conv2d if self.depthwise else tf.nn.conv2d
        return tf.nn.relu6(convolve(x, self.body, [1, 1, 1, 1], "SAME"))

    @tf.function(input_signature=[tf.TensorSpec([None, 16, 16, 3], name="input_1")], autograph=False)
    def __call__(self, images):
        return {"logits": tf.reduce_mean(self.features(images), [1, 2]) @ self.head}

    @tf.function(input_signature=[tf.TensorSpec([None, 16, 16, 3], name="images")], autograph=False)
    def embed(self, images):
        return {"features": self.features(images)}

    def save(self, folder):
        tf.saved_model.save(self, str(folder), {"serving_default": self.__call__, "embed": self.embed})
        return str(folder)


class KeypointDetector(Classifier):
    """From a uint8 image of any size to the peaks of a heat map, with a task that has no keypoints."""

    @tf.function(input_signature=[tf.TensorSpec([1, None, None, 3], tf.uint8, "input_tensor")], autograph=False)
    def __call__(self, image):
        heat = self.features(tf.image.resize(tf.cast(image, tf.float32), [16, 16]) / 255)
        peaks = tf.where(heat == tf.nn.max_pool2d(heat, 3, 1, "SAME"), heat, 0.0)
        scores, places = tf.math.top_k(tf.reshape(peaks, [1, -1]), 5)
        return {
            "detection_scores": scores,
            "detection_classes": places % 16,
            "detection_keypoints": tf.zeros([1, 5, 0, 2]),
            "num_detections": tf.reduce_sum(tf.cast(scores > 0, tf.float32), 1),
        }


def ranker(folder):
    """Strings through a table from an asset file, hashing, and strings again on the way out."""
    vocabulary = folder.parent / "cities.txt"
    vocabulary.write_text("oslo\nlima\na city whose name does not fit in a short string\n")
    module = tf.Module()
    whole_lines = tf.lookup.TextFileInitializer(str(vocabulary), tf.string, -2, tf.int64, -1)
    module.cities = tf.lookup.StaticHashTable(whole_lines, 3)
    module.rows = tf.Variable(noise(8, 4))
    specs = [tf.TensorSpec([None], dtype, name) for name, dtype in RANKER_TYPES.items()]

    @tf.function(input_signature=specs, autograph=False)
    def rank(user, city, price):
        user_rows = tf.gather(module.rows, tf.strings.to_hash_bucket_fast(user, 8))
        score = tf.reduce_sum(user_rows * tf.gather(module.rows, module.cities.lookup(city)), 1) - price
        return {"click": tf.sigmoid(score), "key": tf.strings.join([user, city], "@")}

    tf.saved_model.save(module, str(folder), rank)
    return str(folder)


RANKER_TYPES = {"user": tf.string, "city": tf.string, "price": tf.float32}
RANKER_INPUTS = {
    "user": ["ann", "", "b\0b"],
    "city": ["lima", "nowhere", "a city whose name does not fit in a short string"],
    "price": [0.5, 1.0, -2.0],
}


def version_1_model(folder):
    """y = x @ w + b, from a session."""
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x, b = v1.placeholder(tf.float32, [None, 4]), v1.placeholder(tf.float32, [])
        y = x @ v1.get_variable("w", initializer=np.eye(4, 2, dtype=np.float32)) + b
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder), {"Input/x:0": x, "b": b}, {"out/y:0": y})
    return str(folder)
