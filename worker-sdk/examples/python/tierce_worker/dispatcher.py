"""Answers the center's calls, whichever way they come. Nothing here awaits, so each call is one atomic step."""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass

from grpc import StatusCode

from tierce.v1 import dispatcher_pb2 as pb
from tierce.v1.workers_pb2 import RegisterRequest

from .handler import Handler
from .holdings import Holdings, key


@dataclass
class Refusal(Exception):
    code: StatusCode
    message: str
    trailers: tuple[tuple[str, str], ...] = ()


class Dispatcher:
    def __init__(self, worker: RegisterRequest, handlers: Iterable[Handler], holdings: Holdings) -> None:
        self._worker = worker
        self._handlers = {handler.signature: handler for handler in handlers}
        self._holdings = holdings

    def ping(self, call: pb.PingRequest) -> pb.PingResponse:
        self._authenticate(call.envelope)
        return pb.PingResponse()

    def dispatch(self, call: pb.DispatchRequest) -> pb.DispatchResponse:
        self._admit(call.envelope)
        answers = [self._start(invocation) for invocation in call.invocations]
        for reference in call.cancel:
            if attempt := self._holdings.running.get(key(reference)):
                attempt.stop(pb.Outcome.cancelled, "the handler was stopped at the center's request")
        self._holdings.forget(call.forget)
        return pb.DispatchResponse(answers=answers)

    def sync(self, call: pb.SyncRequest) -> pb.SyncResponse:
        self._admit(call.envelope)
        holdings = self._holdings
        response = pb.SyncResponse(outcomes=holdings.oldest_outcomes(), draining=holdings.draining)
        for (run_id, number), attempt in holdings.running.items():
            response.held.add(run_id=run_id, attempt=number, running_for=attempt.running_for())
        for run_id, number in holdings.outcomes:
            response.held.add(run_id=run_id, attempt=number)
        return response

    def _authenticate(self, envelope: pb.Envelope) -> None:
        own_id, secret = self._worker.worker_id, self._worker.secret
        if envelope.worker_id != own_id or not hmac.compare_digest(envelope.secret.encode(), secret.encode()):
            message = "the call does not have this worker's id and secret"
            raise Refusal(StatusCode.UNAUTHENTICATED, message, (("tierce-worker-id", own_id),))

    def _admit(self, envelope: pb.Envelope) -> None:
        self._authenticate(envelope)
        pair = (envelope.epoch, envelope.sequence)
        if pair <= self._holdings.highest:
            raise Refusal(StatusCode.ABORTED, f"call {pair} is not above {self._holdings.highest}")
        self._holdings.highest = pair

    def _start(self, invocation: pb.Invocation) -> pb.DispatchResponse.Answer.ValueType:
        holdings = self._holdings
        if key(invocation) in holdings.running or key(invocation) in holdings.outcomes:
            return pb.DispatchResponse.accepted
        if holdings.draining:
            return pb.DispatchResponse.draining
        if len(holdings.running) >= self._worker.capacity:
            return pb.DispatchResponse.busy
        handler = self._handlers.get((invocation.bean_name, invocation.method_name, *invocation.parameter_types))
        if handler is None:
            return pb.DispatchResponse.unknown_handler
        holdings.start(handler, invocation)
        return pb.DispatchResponse.accepted
