"""A worker's life, from its start to the end of its drain."""

import asyncio
import os
import secrets
import signal
import socket
import sys
import uuid
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import NoReturn

from tierce.v1.dispatcher_pb2 import Outcome
from tierce.v1.workers_pb2 import RegisterRequest

from .center import Center, Fatal
from .dispatcher import Dispatcher
from .handler import Handler
from .holdings import Holdings
from .listen import listen
from .pull import pull
from .report import report

# Together under the 30 s that Kubernetes allows.
DRAIN_SECONDS = 25
LAST_REPORT_SECONDS = 4


def run(app: str, handlers: Sequence[Handler], capacity: int = 256) -> NoReturn:
    """Works until SIGTERM or Ctrl-C, then drains and exits."""
    worker = RegisterRequest(
        app=app,
        worker_id=str(uuid.uuid4()),
        secret=secrets.token_hex(),
        capacity=capacity,
        handlers=[handler.description for handler in handlers],
        host=socket.gethostname(),
        sdk="python-example",
        pull=os.environ.get("TIERCE_WORKER_PULL") == "true",
    )
    problem = None
    try:
        asyncio.run(work(worker, handlers))
    except* Fatal as errors:
        problem = f"error: {errors.exceptions[0]}"
    sys.exit(problem)


async def work(worker: RegisterRequest, handlers: Sequence[Handler]) -> None:
    center, holdings = Center(), Holdings()
    dispatcher = Dispatcher(worker, handlers, holdings)
    async with center.channel, AsyncExitStack() as stack, asyncio.TaskGroup() as tasks:
        helpers = [tasks.create_task(drain_on_signal(holdings))]
        if worker.pull:
            helpers.append(tasks.create_task(pull(center, worker, dispatcher)))
        else:
            worker.address = await stack.enter_async_context(listen(dispatcher))
        await report(center, worker, holdings)
        for helper in helpers:
            helper.cancel()


async def drain_on_signal(holdings: Holdings) -> NoReturn:
    """The last report ends the worker, so this gets only as far as it has to."""
    signalled = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    await signalled.wait()
    holdings.drain()
    await asyncio.sleep(DRAIN_SECONDS)
    for attempt in holdings.running.values():
        attempt.stop(Outcome.failed, "the worker shut down before the handler had finished")
    await asyncio.sleep(LAST_REPORT_SECONDS)
    raise Fatal(f"{holdings.count()} attempt(s) were never reported")
