"""Runs examples/serving as its README says."""

import sys

from processes import output_of, run_ingot
from servers import Command
from small_models import DIGITS

EXAMPLES = DIGITS.parent / "serving"


def test_client(tmp_path):
    run_ingot("build", DIGITS / "model", "-o", tmp_path / "digits.ingot")
    with Command(tmp_path / "digits.ingot") as command:
        shown = output_of(sys.executable, EXAMPLES / "client.py", f"127.0.0.1:{command.client().port}")
    written, *read = (line.split(":")[1].split() for line in shown.splitlines())
    assert len(written) == 10 and read == [written, written]


def test_parquet_files(tmp_path):
    _, accuracy, _, rows, _ = (
        output_of(sys.executable, EXAMPLES / "score_parquet.py", tmp_path).splitlines()[-1].split()
    )
    assert float(accuracy.rstrip("%")) > 97 and rows == "360"
