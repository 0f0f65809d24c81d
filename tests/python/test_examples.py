"""Runs examples/ as its README says. Those of serving are in tests/serving."""

import re
import sys

import numpy as np
import pytest

from processes import PACKAGE, output_of, require_program
from small_models import DIGITS, REPOSITORY

EXAMPLES = REPOSITORY / "examples"


def test_classifier():
    lines = output_of(sys.executable, DIGITS / "classify.py").splitlines()
    assert float(lines[0].split()[1].rstrip("%")) > 97
    assert lines[-1].startswith("latency: ")


def test_cpp(tmp_path):
    require_program("cmake")
    output_of("cmake", "-S", EXAMPLES / "cpp", "-B", tmp_path, f"-DIngot_ROOT={PACKAGE}")
    output_of("cmake", "--build", tmp_path)
    assert output_of(tmp_path / "classify", DIGITS / "model").startswith("digit 7 ")


def test_classifier_in_int8():
    shown = output_of(sys.executable, DIGITS / "quantize.py")
    fp32, int8, share = map(float, re.findall(r"([0-9.]+)%", shown))
    assert int8 > fp32 - 1 > 96 and share > 90


def test_detector(tmp_path):
    image = pytest.importorskip("PIL.Image")
    shown = output_of(sys.executable, EXAMPLES / "detector" / "detect.py", tmp_path / "boxes.png")
    found, placed, boxes = map(int, re.findall(r"\d+", shown)[:3])
    assert placed >= 8 and found >= placed - 1 and boxes <= placed + 1
    is_green = (np.asarray(image.open(tmp_path / "boxes.png")) == (0, 255, 0)).all(axis=2)
    assert is_green.sum() > 300 * boxes


def test_ranker():
    lines = output_of(sys.executable, EXAMPLES / "ranker" / "rank.py").splitlines()
    favourites = [line.split(": ")[1].split(" (")[0] for line in lines]
    assert favourites == ["croissant", "ramen", "pão de queijo", "salade niçoise"]
