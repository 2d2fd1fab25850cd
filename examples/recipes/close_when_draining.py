"""Middleware that answers with "Connection: close" while ebbtide drains.

For ASGI: `app = CloseWhenDraining(app)`. For WSGI: `app = close_when_draining(app)`.
"""

import os
import time
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any

MARK_FILE = (
    os.environ.get("EBBTIDE_MARK_FILE")
    or os.environ.get("EBBTIDE_DEFAULT_MARK_FILE")
    or "/tmp/draining"
)
STARTED = time.time()

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Asgi = Callable[[Message, Receive, Send], Awaitable[None]]
Wsgi = Callable[[dict[str, Any], Any], Iterable[bytes]]


def is_draining() -> bool:
    """A mark that is older than this process is from before a restart of the container."""
    try:
        return os.stat(MARK_FILE).st_mtime >= STARTED
    except OSError:
        return False


class CloseWhenDraining:
    def __init__(self, app: Asgi) -> None:
        self.app = app

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        async def send_with_close(message: Message) -> None:
            if message["type"] == "http.response.start" and is_draining():
                headers = [h for h in message.get("headers", ()) if h[0].lower() != b"connection"]
                message = {**message, "headers": [*headers, (b"connection", b"close")]}
            await send(message)

        # HTTP/2 forbids the header.
        is_http1 = scope["type"] == "http" and scope["http_version"].startswith("1")
        await self.app(scope, receive, send_with_close if is_http1 else send)


def close_when_draining(app: Wsgi) -> Wsgi:
    """WSGI forbids the header, and gunicorn drops it, so each server is told in its own way.

    This must be the outermost middleware, to get the server's own `start_response`.
    """

    def wrapped(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        def start(status: str, headers: list[tuple[str, str]], *rest: Any, **named: Any) -> Any:
            if is_draining() and "uwsgi.version" in environ:
                headers = [*headers, ("Connection", "close")]
            elif is_draining() and hasattr(response, "force_close"):
                response.force_close()
            return start_response(status, headers, *rest, **named)

        response: Any = getattr(start_response, "__self__", None)  # gunicorn's Response
        return app(environ, start)

    return wrapped
