"""Running an ASGI app on uvicorn, with everything that would log an address turned off."""

import signal
import socket
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from hubbub_client import HubbubError

_GRACE_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise HubbubError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    # Connections inherit this. asyncio sets it only on sockets that it opened itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(app: ASGIApp, listener: socket.socket, on_ready: Callable[[str], object]) -> None:
    """Returns after SIGTERM or Ctrl-C. `on_ready` is given the URL."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    # uvicorn passes the signal on once it has stopped, which by default would kill the process.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    host, port = listener.getsockname()[:2]
    on_ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
    server.run([listener])
