"""Connects to the center, and tells the failures that are worth another try from those that are not."""

import ipaddress
import os
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import grpc

from tierce.v1 import workers_pb2_grpc

Response = TypeVar("Response")

RETRY_SECONDS = 0.5
FATAL = {
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.FAILED_PRECONDITION,
}
OPTIONS = [
    # gRPC's own wait between connections grows far past the 15 s after which a silent worker loses its attempts.
    ("grpc.initial_reconnect_backoff_ms", 250),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A pulled call is wrapped, so it may be just over the default of 4 MiB.
    ("grpc.max_receive_message_length", 8 * 1024 * 1024),
]


class Fatal(Exception):
    """Something that a person has to mend."""


class Center:
    def __init__(self) -> None:
        self.channel = connect(os.environ.get("TIERCE_URL") or "http://127.0.0.1:7420")
        self.workers = workers_pb2_grpc.WorkersStub(self.channel)
        token = os.environ.get("TIERCE_TOKEN", "").strip()
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._is_away = False

    async def call(self, method: Callable[..., Awaitable[Response]], request: object) -> Response | None:
        """Tries once. None means try again, which is left to the caller as it may have more to say by then."""
        try:
            response = await method(request, metadata=self._metadata, timeout=20)
        except grpc.aio.AioRpcError as error:
            if error.code() in FATAL:
                raise Fatal(f"the center refused with {error.code().name}: {error.details()}") from error
            if not self._is_away:
                print(f"tierce: waiting for the center: {error.details()}", file=sys.stderr)
            self._is_away = True
            return None
        self._is_away = False
        return response


def connect(url: str) -> grpc.aio.Channel:
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError as error:
        raise Fatal(f"TIERCE_URL must be one URL: {error}") from error
    if parts.scheme not in ("http", "https") or not (host := parts.hostname) or "," in url:
        raise Fatal("TIERCE_URL must be one http:// or https:// URL")
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    if parts.scheme == "https":
        ca = os.environ.get("TIERCE_TLS_CA")
        try:
            roots = Path(ca).read_bytes() if ca else None
        except OSError as error:
            raise Fatal(f"cannot read TIERCE_TLS_CA: {error}") from error
        return grpc.aio.secure_channel(target, grpc.ssl_channel_credentials(roots), OPTIONS)
    if not is_loopback(host):
        raise Fatal(f"refusing to send the token in clear text to {host}: use https:// in TIERCE_URL")
    # A proxy named in the environment would carry the token off the machine.
    return grpc.aio.insecure_channel(target, [*OPTIONS, ("grpc.enable_http_proxy", 0)])


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
