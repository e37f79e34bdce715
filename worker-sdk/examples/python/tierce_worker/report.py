"""Registers, and reports until the worker has drained."""

import asyncio
from contextlib import suppress

from tierce.v1.workers_pb2 import RegisterRequest, RegisterResponse, ReportRequest, ReportResponse

from .center import RETRY_SECONDS, Center
from .state import State


async def report(center: Center, state: State, registration: RegisterRequest) -> None:
    registered: RegisterResponse | None = None
    while True:
        state.news.clear()  # Before the state is read, so that what happens during a call brings another report.
        outcomes = state.oldest_outcomes()
        leaving = state.draining and len(outcomes) == len(state.held)

        if registered is None and not leaving:
            registration.epoch, registration.sequence = state.highest
            registered = await center.call(center.workers.Register, registration)
            if registered is None:
                await asyncio.sleep(RETRY_SECONDS)
            continue

        request = ReportRequest(
            app=registration.app,
            worker_id=state.id,
            outcomes=outcomes.values(),
            draining=state.draining,
            held=len(state.held),
            epoch=state.highest[0],
            sequence=state.highest[1],
        )
        response: ReportResponse | None = await center.call(center.workers.Report, request)
        if leaving and (response is not None or not outcomes):
            return
        if response is None:
            await asyncio.sleep(RETRY_SECONDS)
            continue

        state.forget(outcomes)
        if response.register_again:
            registered = None
        elif registered is not None and not state.oldest_outcomes():
            with suppress(TimeoutError):
                async with asyncio.timeout(registered.heartbeat.ToTimedelta().total_seconds()):
                    await state.news.wait()
