"""The tests of serving have an environment of their own, and a network namespace that has only loopback."""

import os
import secrets
import tempfile
from pathlib import Path

import psutil
import pytest

import ingot
import served_models


def pytest_sessionstart():
    if [name for name, interface in psutil.net_if_stats().items() if interface.isup] != ["lo"]:
        pytest.exit("run these tests under scripts/loopback-only", returncode=2)


@pytest.fixture(scope="session", autouse=True)
def _ray_leaves_no_files():
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(RAY_TMPDIR=folder, RAY_AUTH_TOKEN=secrets.token_hex(32))
        os.environ.pop("RAY_ADDRESS", None)
        yield


def _attempts_to_leave():
    """The kernel counts each connection or packet for which it has no route, which here is any to another machine."""
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    counters = dict(zip(names, values, strict=True))
    ipv6 = Path("/proc/net/snmp6")
    counters |= dict(line.split() for line in ipv6.read_text().splitlines()) if ipv6.exists() else {}
    return int(counters["OutNoRoutes"]) + int(counters.get("Ip6OutNoRoutes", 0))


@pytest.fixture(autouse=True)
def _nothing_tries_to_leave():
    yield
    assert _attempts_to_leave() == 0


@pytest.fixture(scope="session")
def engine_file(tmp_path_factory):
    """Builds one of `served_models` by its name, which is also the file's stem."""
    folder = tmp_path_factory.mktemp("engines")

    def build(name):
        file = folder / f"{name}.ingot"
        if not file.exists():
            ingot.build(getattr(served_models, name)(folder), "cpu").save(file)
        return file

    return build
