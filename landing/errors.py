"""Errors that are meant for people: each has a stable code, a cause and a next step."""

from eventstore import CodedError


class LaneError(CodedError):
    """Whatever the lane raises on purpose."""


class RefusedError(LaneError):
    """The request was understood, and turned down."""


class SetupError(LaneError):
    """The call was wrong, or the lane is not set up to answer it."""
