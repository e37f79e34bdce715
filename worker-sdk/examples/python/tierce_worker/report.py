"""Registers, then reports until the worker has drained."""

import asyncio
from contextlib import suppress

from tierce.v1 import workers_pb2 as pb

from .center import Center
from .holdings import Holdings


async def report(center: Center, worker: pb.RegisterRequest, holdings: Holdings) -> None:
    must_register, heartbeat = True, 0.0
    while True:
        holdings.news.clear()
        request = next_report(worker, holdings)
        is_last = request.draining and request.held == len(request.outcomes)
        if must_register and not is_last:
            worker.epoch, worker.sequence = holdings.highest
            if registered := await center.call(center.workers.Register, worker):
                must_register, heartbeat = False, registered.heartbeat.ToTimedelta().total_seconds()
        elif response := await center.call(center.workers.Report, request):
            if is_last:
                return
            holdings.forget(request.outcomes)
            must_register = response.register_again
            if not must_register and not holdings.outcomes:
                with suppress(TimeoutError):
                    await asyncio.wait_for(holdings.news.wait(), heartbeat)
        elif is_last and not request.outcomes:
            return


def next_report(worker: pb.RegisterRequest, holdings: Holdings) -> pb.ReportRequest:
    return pb.ReportRequest(
        app=worker.app,
        worker_id=worker.worker_id,
        outcomes=holdings.oldest_outcomes(),
        draining=holdings.draining,
        held=holdings.count(),
        epoch=holdings.highest[0],
        sequence=holdings.highest[1],
    )
