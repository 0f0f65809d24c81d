"""Cuts files short and flips their bytes at random, and opens what results.

`python damage.py COUNT [SEED]` fails if a damaged engine loads, or on any exception but ingot.Error. A crash or a hang
ends it after the line that names the trial.
"""

import faulthandler
import random
import resource
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import ingot

TESTS = Path(__file__).parents[1]
FIXTURES = TESTS / "fixtures"
SAVED_MODEL = TESTS.parent / "examples" / "digits" / "model"
SECONDS_PER_TRIAL = 60


def damaged(data, generator):
    if generator.random() < 0.25:
        return data[: generator.randrange(len(data))]
    changed = bytearray(data)
    for place in generator.sample(range(len(data)), generator.choice([1, 1, 1, 2, 8])):
        changed[place] ^= generator.choice([1 << generator.randrange(8), generator.randrange(1, 256)])
    return bytes(changed)


def try_engine(path):
    try:
        ingot.load(path, device="cpu", threads=1)
    except ingot.Error:
        return "engines refused"
    raise AssertionError(f"the damaged engine {path.name} was loaded")


def try_model(path):
    """A model has no checksum over its graph, so it may still build. Its engine must then run and load."""
    try:
        engine = ingot.build(path, device="cpu", threads=1)
    except ingot.Error:
        return "models refused"
    saved = path.with_name("rebuilt")
    engine.save(saved)
    found = ingot.verify(saved)
    assert found, found
    return "models built"


def run_trials(count, seed, folder):
    shutil.copytree(SAVED_MODEL, folder / "saved")
    parts = [folder / "saved" / "saved_model.pb", *sorted((folder / "saved" / "variables").iterdir())]
    engines = [Path(shutil.copy(file, folder)) for file in sorted(FIXTURES.glob("format-1/*.ingot"))]
    models = [Path(shutil.copy(file, folder)) for file in sorted(FIXTURES.glob("models/*"))]
    outcomes = Counter()
    for trial in range(seed, seed + count):
        generator = random.Random(trial)
        file = generator.choice(generator.choices([engines, models, parts], [4, 5, 1])[0])
        print(f"trial {trial}: {file.name}", flush=True)
        faulthandler.dump_traceback_later(SECONDS_PER_TRIAL, exit=True)
        original = file.read_bytes()
        file.write_bytes(damaged(original, generator))
        outcomes[try_engine(file) if file in engines else try_model(folder / "saved" if file in parts else file)] += 1
        file.write_bytes(original)
    faulthandler.cancel_dump_traceback_later()
    return outcomes


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    with tempfile.TemporaryDirectory() as temporary:
        print(dict(run_trials(int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0, Path(temporary))))
