"""Asks `ingot serve` to read digits, as a client of Triton and as one of TensorFlow Serving. Needs tritonclient[http].

ingot build examples/digits/model -o digits.ingot
ingot serve digits.ingot
"""

import argparse
import json
import urllib.request
from pathlib import Path

import numpy as np
import tritonclient.http as triton

HERE = Path(__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("server", nargs="?", default="127.0.0.1:8000")
    server = parser.parse_args().server

    test = np.load(HERE.parent / "digits" / "test.npz")
    images = test["image"][:10].astype(np.float32)
    print("written:     ", *test["label"][:10])

    with triton.InferenceServerClient(server) as client:
        image = triton.InferInput("image", images.shape, "FP32").set_data_from_numpy(images)
        print("tritonclient:", *client.infer("digits", [image]).as_numpy("probabilities").argmax(axis=1))

    body = json.dumps({"instances": images.tolist()}).encode()
    with urllib.request.urlopen(f"http://{server}/v1/models/digits:predict", body) as response:
        print("REST predict:", *np.argmax(json.load(response)["predictions"], axis=1))


if __name__ == "__main__":
    main()
