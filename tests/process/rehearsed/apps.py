"""Applications that answer /N after N milliseconds, and append a line to $SERVED_LOG for each."""

import asyncio
import os
import time

from close_when_draining import CloseWhenDraining, close_when_draining


def count():
    with open(os.environ["SERVED_LOG"], "a") as log:
        log.write("served\n")


def wsgi(environ, start_response):
    time.sleep(int(environ["PATH_INFO"][1:]) / 1000)
    count()
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]


async def asgi(scope, receive, send):
    if scope["type"] == "http":
        await asyncio.sleep(int(scope["path"][1:]) / 1000)
        count()
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"ok"})


asgi_with_recipe = CloseWhenDraining(asgi)
wsgi_with_recipe = close_when_draining(wsgi)
