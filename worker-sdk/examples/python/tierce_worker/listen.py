"""Gets the center's calls on a port. It has no certificate, so that is on loopback."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from grpc import aio

from tierce.v1 import dispatcher_pb2 as pb
from tierce.v1.dispatcher_pb2_grpc import TaskDispatcherServicer, add_TaskDispatcherServicer_to_server

from .dispatcher import Dispatcher, Refusal

Call = TypeVar("Call")
Answer = TypeVar("Answer")
Context = aio.ServicerContext[object, object]


@asynccontextmanager
async def listen(dispatcher: Dispatcher) -> AsyncIterator[str]:
    """Gives the address."""
    # By default another process could be given the same port, and some of the calls.
    server = aio.server(options=[("grpc.so_reuseport", 0)])
    add_TaskDispatcherServicer_to_server(Service(dispatcher), server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        await server.stop(grace=None)


class Service(TaskDispatcherServicer):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    async def Ping(self, request: pb.PingRequest, context: Context) -> pb.PingResponse:
        return await answer(self._dispatcher.ping, request, context)

    async def Dispatch(self, request: pb.DispatchRequest, context: Context) -> pb.DispatchResponse:
        return await answer(self._dispatcher.dispatch, request, context)

    async def Sync(self, request: pb.SyncRequest, context: Context) -> pb.SyncResponse:
        return await answer(self._dispatcher.sync, request, context)


async def answer(method: Callable[[Call], Answer], call: Call, context: Context) -> Answer:
    try:
        return method(call)
    except Refusal as refusal:
        await context.abort(refusal.code, refusal.message, refusal.trailers)
