"""The routes of the test applications, for WSGI and ASGI servers, gRPC and Celery.

/sleep/N answers after N milliseconds. /hold creates the file `started`, and answers once the file
`finish` exists. /stream/N sends a blank every 0.1 s, N times, before its answer; WSGI and Rack lack
it.
"""

import asyncio
import time
from pathlib import Path


def pauses(route):
    if route == "/hold":
        Path("started").touch()
        while not Path("finish").exists():
            yield 0.02
    else:
        yield int(route.removeprefix("/sleep/")) / 1000


def perform(route):
    for pause in pauses(route):
        time.sleep(pause)
    return b"finished"


def stream(route):
    for _ in range(int(route.removeprefix("/stream/"))):
        yield b" "
        time.sleep(0.1)
    yield b"finished"


def wsgi(environ, start_response):
    body = perform(environ["PATH_INFO"])
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]


async def asgi(scope, receive, send):
    if scope["path"].startswith("/stream/"):
        await send({"type": "http.response.start", "status": 200})
        pieces = stream(scope["path"])
        while piece := await asyncio.to_thread(next, pieces, None):
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        return await send({"type": "http.response.body"})
    for pause in pauses(scope["path"]):
        await asyncio.sleep(pause)
    headers = [(b"content-length", b"8")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": b"finished"})
