"""Gets the center's calls by serving TaskDispatcher."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import grpc

from tierce.v1 import dispatcher_pb2 as pb
from tierce.v1 import dispatcher_pb2_grpc

from .state import Refusal, State

Request = TypeVar("Request")
Response = TypeVar("Response")
Context = grpc.aio.ServicerContext[Any, Any]


class Dispatcher(dispatcher_pb2_grpc.TaskDispatcherServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    async def Ping(self, request: pb.PingRequest, context: Context) -> pb.PingResponse:
        return await self._answer(self._state.ping, request, context)

    async def Dispatch(self, request: pb.DispatchRequest, context: Context) -> pb.DispatchResponse:
        return await self._answer(self._state.dispatch, request, context)

    async def Sync(self, request: pb.SyncRequest, context: Context) -> pb.SyncResponse:
        return await self._answer(self._state.sync, request, context)

    async def _answer(self, call: Callable[[Request], Response], request: Request, context: Context) -> Response:
        try:
            return call(request)
        except Refusal as refusal:
            await context.abort(refusal.code, str(refusal), (("tierce-worker-id", self._state.id),))


@asynccontextmanager
async def listen(state: State) -> AsyncIterator[str]:
    """Serves on a free port of loopback, and gives the address."""
    server = grpc.aio.server(options=[("grpc.so_reuseport", 0)])  # Or two workers could share a port.
    dispatcher_pb2_grpc.add_TaskDispatcherServicer_to_server(Dispatcher(state), server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        await server.stop(None)
