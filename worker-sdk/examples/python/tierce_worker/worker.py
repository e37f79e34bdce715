"""Puts the parts together, and runs them until a signal has drained the worker."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack

from tierce.v1.workers_pb2 import RegisterRequest

from .center import Center, Fatal
from .handler import Handler
from .listen import listen
from .pull import pull
from .report import report
from .state import State

GRACE_SECONDS = 25  # Leaves time to report within the 30 s that Kubernetes allows by default.


def run(app: str, handlers: Sequence[Handler], capacity: int = 100) -> None:
    """Works for `app` until SIGTERM or SIGINT, and returns once drained. A refusal by the center ends the process."""
    refusal = None
    try:
        asyncio.run(work(app, handlers, capacity))
    except* Fatal as errors:
        refusal = errors.exceptions[0]
    if refusal:  # Not inside `except*`, where early Python 3.11 wraps SystemExit in a group.
        sys.exit(f"tierce: {refusal}")


async def work(app: str, handlers: Sequence[Handler], capacity: int) -> None:
    state = State(handlers, capacity)
    loop = asyncio.get_running_loop()

    def drain() -> None:
        state.drain()
        loop.call_later(GRACE_SECONDS, state.stop_handlers)

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, drain)

    registration = RegisterRequest(
        app=app,
        worker_id=state.id,
        secret=state.secret,
        capacity=capacity,
        handlers=[handler.description for handler in handlers],
        host=socket.gethostname(),
        sdk="python-example",
        pull=os.environ.get("TIERCE_WORKER_PULL") == "true",
    )
    center = Center()
    async with center.channel, AsyncExitStack() as stack:
        # Ready for calls first, as they come before the answer to Register.
        if registration.pull:
            tasks = await stack.enter_async_context(asyncio.TaskGroup())
            stack.callback(tasks.create_task(pull(center, state, app)).cancel)
        else:
            registration.address = await stack.enter_async_context(listen(state))
        await report(center, state, registration)
