"""The errors that clients get, by their HTTP status. One from the engine itself is a 400."""

import reprlib

from ingot._arguments import error
from ingot._native import Error


class NotFoundError(Error):
    status = 404


class WrongMethodError(Error):
    status = 405


class TooLargeError(Error):
    status = 413


class UnavailableError(Error):
    status = 503


def status_of(refusal: Error) -> int:
    return getattr(refusal, "status", 400)


def malformed(cause: str, fix: str) -> Error:
    return error("the request", cause, fix)


_brief = reprlib.Repr()
_brief.maxstring = 120
_brief.maxlevel = 2
_brief.maxlist = 16
shown = _brief.repr
"""A client's value, cut short enough for a message."""
