"""All that a worker keeps, and the rules by which the center's calls change it.

Nothing here awaits, which makes each call one atomic step.
"""

import asyncio
import secrets
from collections.abc import Iterable

import grpc

from tierce.v1 import dispatcher_pb2 as pb

from .attempt import Attempt
from .handler import Handler

MAX_OUTCOMES = 2 * 1024 * 1024


class Refusal(Exception):
    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


class State:
    def __init__(self, handlers: Iterable[Handler], capacity: int) -> None:
        self.id = secrets.token_hex(12)
        self.secret = secrets.token_hex(32)
        self.highest = (0, 0)
        self.draining = False
        self.held: dict[tuple[str, int], Attempt] = {}
        self.news = asyncio.Event()  # Set when a report should not wait for the heartbeat.
        self._outcomes: dict[Attempt, pb.Outcome] = {}  # Oldest first.
        self._handlers = {handler.signature: handler for handler in handlers}
        self._capacity = capacity

    def ping(self, request: pb.PingRequest) -> pb.PingResponse:
        self._authenticate(request.envelope)
        return pb.PingResponse()

    def dispatch(self, request: pb.DispatchRequest) -> pb.DispatchResponse:
        self._admit(request.envelope)
        answers = [self._start(invocation) for invocation in request.invocations]
        for attempt in self._find(request.cancel):
            attempt.stop(pb.Outcome.cancelled, "cancelled by the center")
        self.forget(self._find(request.forget))
        return pb.DispatchResponse(answers=answers)

    def sync(self, request: pb.SyncRequest) -> pb.SyncResponse:
        self._admit(request.envelope)
        held = [attempt.describe(running=attempt not in self._outcomes) for attempt in self.held.values()]
        return pb.SyncResponse(held=held, outcomes=self.oldest_outcomes().values(), draining=self.draining)

    def oldest_outcomes(self) -> dict[Attempt, pb.Outcome]:
        batch, size = {}, 0
        for attempt, outcome in self._outcomes.items():
            size += outcome.ByteSize() + 4  # With its tag and length.
            if size > MAX_OUTCOMES:
                break
            batch[attempt] = outcome
        return batch

    def forget(self, attempts: Iterable[Attempt]) -> None:
        # By identity, not by number: while a report is under way, its attempt can be forgotten and the number reused.
        for attempt in attempts:
            if self._outcomes.pop(attempt, None) is not None:
                del self.held[attempt.key]

    def drain(self) -> None:
        self.draining = True
        self.news.set()

    def stop_handlers(self) -> None:
        for attempt in self.held.values():
            attempt.stop(pb.Outcome.failed, "the worker shut down before the handler finished")

    def _authenticate(self, envelope: pb.Envelope) -> None:
        # As bytes, since compare_digest raises on text that is not ASCII.
        if envelope.worker_id != self.id or not secrets.compare_digest(envelope.secret.encode(), self.secret.encode()):
            raise Refusal(grpc.StatusCode.UNAUTHENTICATED, "the id or the secret is not this worker's")

    def _admit(self, envelope: pb.Envelope) -> None:
        self._authenticate(envelope)
        pair = (envelope.epoch, envelope.sequence)
        if pair <= self.highest:
            raise Refusal(grpc.StatusCode.ABORTED, f"call {pair} is not above {self.highest}")
        self.highest = pair

    def _start(self, invocation: pb.Invocation) -> pb.DispatchResponse.Answer.ValueType:
        if (invocation.run_id, invocation.attempt) in self.held:
            return pb.DispatchResponse.accepted
        if self.draining:
            return pb.DispatchResponse.draining
        if len(self.held) - len(self._outcomes) >= self._capacity:
            return pb.DispatchResponse.busy
        handler = self._handlers.get((invocation.bean_name, invocation.method_name, *invocation.parameter_types))
        if handler is None:
            return pb.DispatchResponse.unknown_handler
        attempt = Attempt(invocation, handler, self._end)
        self.held[attempt.key] = attempt
        return pb.DispatchResponse.accepted

    def _end(self, attempt: Attempt, outcome: pb.Outcome) -> None:
        self._outcomes[attempt] = outcome
        self.news.set()

    def _find(self, refs: Iterable[pb.AttemptRef]) -> list[Attempt]:
        return [attempt for ref in refs if (attempt := self.held.get((ref.run_id, ref.attempt)))]
