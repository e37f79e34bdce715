"""A Tierce worker, as docs/protocol.md describes it. One event loop runs it all, so a handler must never block."""

from .handler import Handler
from .worker import run

__all__ = ["Handler", "run"]
