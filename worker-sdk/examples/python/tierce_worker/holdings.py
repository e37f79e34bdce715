"""All that a worker remembers."""

import asyncio
from collections.abc import Iterable

from tierce.v1.dispatcher_pb2 import AttemptRef, Invocation, Outcome

from .attempt import Attempt
from .handler import Handler

BATCH_BYTES = 2 << 20

Key = tuple[str, int]


def key(of: AttemptRef | Invocation | Outcome) -> Key:
    return of.run_id, of.attempt


class Holdings:
    def __init__(self) -> None:
        self.highest = (0, 0)
        self.draining = False
        self.running: dict[Key, Attempt] = {}
        self.outcomes: dict[Key, Outcome] = {}
        # Set when there is something to report.
        self.news = asyncio.Event()

    def count(self) -> int:
        return len(self.running) + len(self.outcomes)

    def start(self, handler: Handler, invocation: Invocation) -> None:
        self.running[key(invocation)] = Attempt(handler, invocation, self._finish)

    def _finish(self, outcome: Outcome) -> None:
        del self.running[key(outcome)]
        self.outcomes[key(outcome)] = outcome
        self.news.set()

    def forget(self, acknowledged: Iterable[AttemptRef | Outcome]) -> None:
        for each in acknowledged:
            self.outcomes.pop(key(each), None)

    def drain(self) -> None:
        self.draining = True
        self.news.set()

    def oldest_outcomes(self) -> list[Outcome]:
        batch, room = [], BATCH_BYTES
        for outcome in self.outcomes.values():
            room -= outcome.ByteSize()
            if room < 0:
                break
            batch.append(outcome)
        return batch
