"""`ingot serve` checks its options and starts this, with the path and then the rest as one JSON object."""

import json
import os
import signal
import socket
import sys

from ingot._arguments import error
from ingot._native import Error
from ingot.ray._startup import require_ray
from ingot.serve._model import Model
from ingot.serve._options import Options
from ingot.serve._settings import LOCAL_RAY_SETTINGS, SERVE_SETTINGS


def _listen(host: str, port: int) -> socket.socket:
    """Clients that connect while Ray starts are kept waiting, and then served."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except (OSError, TypeError) as refusal:
        cause = str(refusal).partition(" (while")[0]
        raise error(f"port {port} of '{host}'", cause, "choose another --port or --host") from None


def _serve(options: Options) -> None:
    require_ray()
    model = Model(options)
    if model.has_state and options.replicas > 1:
        cause = "the model keeps state between calls, and each replica would have its own"
        raise error(f"--replicas {options.replicas}", cause, "leave the option out")
    with _listen(options.host, options.port) as listener:
        os.environ.update(SERVE_SETTINGS | LOCAL_RAY_SETTINGS)
        from ingot.serve._server import run_server  # noqa: PLC0415 - Ray must not be imported before its settings

        run_server(model, listener, options)


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _serve(Options(path=sys.argv[1], **json.loads(sys.argv[2])))
    except Error as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 1
    except (KeyboardInterrupt, SystemExit):  # While it starts, Ray turns SIGTERM into the latter.
        pass
    return 0


if __name__ == "__main__":
    sys.exit(main())
