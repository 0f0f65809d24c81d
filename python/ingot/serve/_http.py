"""Requests and responses over ASGI, and the limits on how much of them the server holds."""

import contextlib
import zlib
from collections.abc import Awaitable, Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from ingot._arguments import error
from ingot._native import Error
from ingot.serve._refusals import TooLargeError, UnavailableError, malformed, shown

Headers = Mapping[str, str]
Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_LARGEST_BODIES_HELD = 16
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class Response(NamedTuple):
    body: bytes
    status: int = 200
    headers: Headers = MappingProxyType({})

    async def send(self, send: Send) -> None:
        headers = {"content-type": "application/json", "content-length": str(len(self.body)), **self.headers}
        fields = [(name.encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": self.status, "headers": fields})
        await send({"type": "http.response.body", "body": self.body})


def _overloaded(cause: str) -> Error:
    fix = "try again later, or give `ingot serve` more --replicas"
    return error("the server is overloaded", cause, fix, UnavailableError)


class Admission:
    """Counts each request from before its body is read until its answer is sent."""

    def __init__(self, max_requests: int, max_request_bytes: int) -> None:
        self.max_requests = max_requests
        self.max_request_bytes = max_request_bytes
        self.requests = 0
        self.bytes = 0

    @contextlib.contextmanager
    def admit(self, headers: Headers) -> Iterator["Body"]:
        body = Body(self, headers)
        if self.requests >= self.max_requests:
            raise _overloaded(f"it already holds {self.requests} requests, as many as --max-queue allows")
        self.requests += 1
        try:
            yield body
        finally:
            self.requests -= 1
            self.bytes -= body.size


class Body:
    def __init__(self, admission: Admission, headers: Headers) -> None:
        self._admission = admission
        self._encoding = headers.get("content-encoding", "identity").lower()
        self.size = 0
        self._require_allowed(int(headers.get("content-length", 0)))
        if self._encoding not in ("identity", "gzip", "deflate"):
            raise malformed(f"its Content-Encoding is {shown(self._encoding)}", "use gzip, deflate or none")

    def _require_allowed(self, size: int) -> None:
        if size > (limit := self._admission.max_request_bytes):
            fix = "send fewer rows at once, or give `ingot serve` a larger --max-request-bytes"
            raise error("the request", f"its body has more than {limit} bytes", fix, TooLargeError)

    def _grow_to(self, size: int) -> None:
        self._require_allowed(size)
        admission = self._admission
        admission.bytes += size - self.size
        self.size = size
        if admission.bytes > _LARGEST_BODIES_HELD * admission.max_request_bytes:
            raise _overloaded(f"its requests already take {_LARGEST_BODIES_HELD} times --max-request-bytes")

    async def read(self, receive: Receive) -> bytes:
        chunks = []
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise malformed("the connection closed before its body ended", "send as many bytes as it announces")
            chunks.append(message["body"])
            self._grow_to(self.size + len(message["body"]))
            if not message["more_body"]:
                break
        body = b"".join(chunks)
        return body if self._encoding == "identity" else self._inflated(body)

    def _inflated(self, body: bytes) -> bytes:
        inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
        try:
            body = inflater.decompress(body, self._admission.max_request_bytes + 1)
        except zlib.error as refusal:
            raise malformed(f"its body is not {self._encoding}: {refusal}", "correct its Content-Encoding") from None
        self._grow_to(len(body))
        if not inflater.eof or inflater.unused_data:
            raise malformed(f"its body is not one whole {self._encoding} stream", "compress all of it at once")
        return body
