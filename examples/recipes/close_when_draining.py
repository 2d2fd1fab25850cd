"""ASGI middleware that answers with "Connection: close" while ebbtide's mark file exists.

Wrap the application in it: `app = CloseWhenDraining(app)`.
"""

import os
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]


class CloseWhenDraining:
    def __init__(self, app: Application) -> None:
        self.app = app
        self.mark_file = os.environ.get("EBBTIDE_MARK_FILE") or "/tmp/draining"

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        async def send_with_close(message: Message) -> None:
            if message["type"] == "http.response.start" and os.path.exists(self.mark_file):
                headers = [h for h in message.get("headers", ()) if h[0].lower() != b"connection"]
                message = {**message, "headers": [*headers, (b"connection", b"close")]}
            await send(message)

        # HTTP/2 forbids the header.
        is_http1 = scope["type"] == "http" and scope["http_version"].startswith("1")
        await self.app(scope, receive, send_with_close if is_http1 else send)
