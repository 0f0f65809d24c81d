"""Starts or joins Ray so that it contacts nothing outside, and listens only on this machine."""

import contextlib
import importlib.util
import os
import socket
from collections.abc import Iterator
from typing import Any
from unittest import mock

from ingot._arguments import error

_CONNECT_SECONDS = 5


def require_ray() -> None:
    # Ray can be installed without the parts that bring the others.
    for module in ("ray", "uvicorn", "pyarrow", "psutil"):
        if importlib.util.find_spec(module) is None:
            raise error("Ray", f"the module '{module}' is not installed", "pip install 'ingot-rt[serve]'")


@contextlib.contextmanager
def kept_private() -> Iterator[None]:
    """Covers the Ray nodes that are started inside it."""
    settings = {
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this makes Ray on any system bind to loopback, and not look for a route to the internet.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    os.environ.update(settings)
    with (
        # Ray may have read that setting already.
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # This process asks the clouds' metadata services where it runs, even with reports and the dashboard off.
        # Ray has no setting against that, and without the dashboard the process has no other work.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def _require_listener(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    host, _, port = address.rpartition(":")
    where = f"the Ray cluster at '{address}'"
    if "://" in address or not host or not port.isdecimal():
        raise error(where, "that is not of the form HOST:PORT", "pass the address that `ray start` printed, or 'auto'")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except (OSError, OverflowError) as refusal:
        raise error(where, f"it cannot be reached: {refusal}", "check the address, or leave it out") from None


def init(address: str | None = None, **options: Any) -> None:
    """As `ray.init`, but with no usage reports, cloud detection or dashboard.

    Without an address, here or in RAY_ADDRESS, it starts a Ray that listens on 127.0.0.1 alone.
    """
    require_ray()
    import ray  # noqa: PLC0415 - it may be missing

    address = address or os.environ.get("RAY_ADDRESS") or "local"
    if address not in ("local", "auto"):
        _require_listener(address)
    try:
        with kept_private():
            ray.init(address, include_dashboard=False, **options)
    except (ConnectionError, ray.exceptions.AuthenticationError) as refusal:
        cause = " ".join(str(refusal.__cause__ or refusal).split())
        fix = "run this on one of its nodes, with its versions of Ray and Python and its token"
        raise error(f"the Ray cluster at '{address}'", cause, fix) from None
