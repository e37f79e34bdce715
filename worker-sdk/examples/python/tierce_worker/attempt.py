"""Runs one handler, and makes exactly one outcome of it."""

import asyncio
import time
import traceback
from collections.abc import Callable

from google.protobuf.duration_pb2 import Duration

from tierce.v1.dispatcher_pb2 import HeldAttempt, Invocation, Outcome

from .handler import Handler

MAX_RESULT = 256 * 1024
MAX_ERROR = 8 * 1024

Ending = tuple[Outcome.Kind.ValueType, str]


class Attempt:
    def __init__(self, invocation: Invocation, handler: Handler, on_end: Callable[["Attempt", Outcome], None]) -> None:
        self.key = (invocation.run_id, invocation.attempt)
        self._arrived = time.monotonic_ns()
        self._stopped: Ending | None = None
        self._task = asyncio.create_task(self._run(invocation, handler))
        # A callback, since a task that is cancelled before its first step runs none of its code, not even `finally`.
        self._task.add_done_callback(lambda _: on_end(self, self._outcome()))

    def stop(self, kind: Outcome.Kind.ValueType, reason: str) -> None:
        # Only once: a repeated request would interrupt the handler's cleanup.
        if self._stopped is None:
            self._stopped = (kind, reason)
            self._task.cancel()

    def describe(self, *, running: bool) -> HeldAttempt:
        return HeldAttempt(run_id=self.key[0], attempt=self.key[1], running_for=self._age() if running else None)

    def _age(self) -> Duration:
        seconds, nanos = divmod(time.monotonic_ns() - self._arrived, 10**9)
        return Duration(seconds=seconds, nanos=nanos)

    async def _run(self, invocation: Invocation, handler: Handler) -> Ending:
        try:
            return Outcome.succeeded, await handler.call(invocation.args)
        except BaseException as error:  # Even sys.exit() in a handler should end only its own attempt.
            if self._stopped and isinstance(error, asyncio.CancelledError):
                raise
            # The message alone, since a traceback could push it past the cut.
            return Outcome.failed, "".join(traceback.format_exception_only(error)).strip()

    def _outcome(self) -> Outcome:
        if self._task.cancelled():
            kind, text = self._stopped or (Outcome.failed, "the handler's task was cancelled")
        else:
            kind, text = self._task.result()
        outcome = Outcome(run_id=self.key[0], attempt=self.key[1], kind=kind, duration=self._age())
        if kind == Outcome.succeeded:
            outcome.result, outcome.uncut_bytes = cut(text, MAX_RESULT)
        else:
            outcome.error, outcome.uncut_bytes = cut(text, MAX_ERROR)
        return outcome


def cut(text: str, limit: int) -> tuple[str, int]:
    """The whole characters that fit in `limit` bytes, and the former length in bytes if any were dropped."""
    encoded = text.encode(errors="backslashreplace")  # Protobuf refuses lone surrogates.
    return encoded[:limit].decode(errors="ignore"), len(encoded) if len(encoded) > limit else 0
