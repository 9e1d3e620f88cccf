"""The service over HTTP: routes, who may call them, and the listening socket."""

import asyncio
import hmac
import ipaddress
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Thread

from hrl_rollout.core.errors import RunError, UserError, missing_extra, suggest
from hrl_rollout.serving.episodes import Reply
from hrl_rollout.serving.protocol import BUSY, CALLS, TOKEN_VARIABLE, Refusal, check_token, encode
from hrl_rollout.serving.service import Service

try:
    import uvicorn
    from fastapi import Depends, FastAPI, Request, Response
    from starlette.concurrency import run_in_threadpool
    from starlette.exceptions import HTTPException
    from starlette.requests import ClientDisconnect
except ModuleNotFoundError:
    raise missing_extra("Serving", "serve") from None

_BODY_SECONDS = 60
_KEEP_ALIVE_SECONDS = 60  # longer than a client's, or a request could race the closing of its connection
_ROUTES = (*CALLS, "samples", "connect", "status", "spaces", "parts", "weights")


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Claim an address. Port 0 takes any free one."""
    check_token(token)
    if not (token or _is_loopback(host)):
        raise UserError(f"Other machines could reach {host}, so it needs a token. Set {TOKEN_VARIABLE} to a secret.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits for a delayed ACK
    return listener


@contextmanager
def serving(service: Service, listener: socket.socket, token: str | None) -> Iterator[str]:
    """Answer requests in the background, which leaves this thread to learn. Yields the server's URL."""
    settings = uvicorn.Config(
        build_app(service, token),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=2,
    )
    server, (host, port, *_) = uvicorn.Server(settings), listener.getsockname()
    thread = Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        server.should_exit = True
        thread.join()


def build_app(service: Service, token: str | None) -> FastAPI:
    async def admit(request: Request) -> None:
        _admit(request, token)

    def posting(answer: Callable[[bytes], Reply], limit: str) -> Callable[[Request], Awaitable[Response]]:
        async def route(request: Request) -> Response:
            body = await _read_body(request, limit, getattr(service.limits, limit))
            return _json(await run_in_threadpool(answer, body))

        return route

    def weights(request: Request) -> Response:
        return _json(service.weights(request.query_params.get("known")))

    app = FastAPI(openapi_url=None, dependencies=[Depends(admit)])
    for name in CALLS:
        app.post(f"/{name}")(posting(partial(service.episodes.call, name), "body_bytes"))
    app.post("/samples")(posting(service.samples, "samples_bytes"))
    app.post("/connect")(posting(lambda body: service.connect(), "body_bytes"))
    app.get("/status")(lambda: _json(service.status()))
    app.get("/spaces")(lambda: _json(service.spaces()))
    app.get("/parts")(lambda: _json(service.parts()))
    app.get("/weights")(weights)
    for kind in (UserError, RunError, HTTPException, Exception):
        app.add_exception_handler(kind, _explain)
    return app


def _admit(request: Request, token: str | None) -> None:
    """Any web page can make a browser send requests to loopback, also under a name that the page controls."""
    headers = request.headers
    if "origin" in headers:
        raise Refusal(403, "Requests from web pages are refused, and this one has an Origin header.")
    if token:
        if not hmac.compare_digest(headers.get("authorization", "").encode(), f"Bearer {token}".encode()):
            raise Refusal(401, "The token is missing or wrong. Send the header Authorization: Bearer TOKEN.")
        return
    host = headers.get("host", "").lower()
    if not _is_loopback(host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]):
        raise Refusal(403, "Without a token, the Host header must be localhost or a loopback address.")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


async def _read_body(request: Request, limit: str, most: int) -> bytes:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal(415, "Send the header Content-Type: application/json.")
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():  # counted as it comes, since Content-Length is optional
                body += chunk
                if len(body) > most:
                    raise Refusal(413, f"The body is larger than {most:,} bytes, which is the limit {limit}.")
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, f"The whole body did not arrive within {_BODY_SECONDS} s.") from None
    return bytes(body)


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        route = request.scope["path"].strip("/")[:80]
        hint = f"/{route} does not take {request.method}." if route in _ROUTES else suggest(route, _ROUTES)
        return _json({"error": f"{error.detail}. {hint}"}, error.status_code)
    if isinstance(error, Refusal):
        return _json({"error": str(error)}, error.status)
    if isinstance(error, UserError | RunError):  # a policy could not act on what it was given
        return _json({"error": str(error)}, 422)
    return _json({"error": f"The server failed with {type(error).__name__}. Its log has the traceback."}, 500)


def _json(reply: Reply, status: int = 200) -> Response:
    headers = {BUSY: {"Retry-After": "0"}, 401: {"WWW-Authenticate": "Bearer"}}.get(status)
    return Response(encode(reply) + b"\n", status, headers, "application/json")
