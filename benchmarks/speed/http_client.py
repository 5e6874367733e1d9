"""Start a server, and time requests to it."""

import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.speed.bench import Bench, BenchmarkError
from benchmarks.speed.processes import SRMGATE, Command, Service, running

OUR_SERVER = (*SRMGATE, "serve", "--port")

_HEAD = "{} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {}\r\nContent-Length: {}\r\n\r\n"
_OK = re.compile(rb"HTTP/1.1 200 .*?content-length: (\d+).*?\r\n\r\n", re.DOTALL | re.IGNORECASE)


@contextmanager
def serving(bench: Bench, server: Command) -> Iterator[socket.socket]:
    """A connection to the server, whose command takes a port as its last argument."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with running(bench, [*server, str(port)]) as service, _connect(service, port) as connection:
        yield connection


def exchange(
    connection: socket.socket, route: str, body: bytes = b"", media_type: str = "application/json"
) -> tuple[float, bytes]:
    """The seconds that a request takes, and its answer.

    It uses a bare socket, because any HTTP library would take longer than an empty route does.
    """
    request = _HEAD.format(route, media_type, len(body)).encode() + body
    started = time.perf_counter()
    connection.sendall(request)
    answer = connection.recv(1 << 16)
    if not (head := _OK.match(answer)):
        raise BenchmarkError(f"The server answered {answer!r}")
    missing = head.end() + int(head[1]) - len(answer)
    answer += connection.recv(missing, socket.MSG_WAITALL) if missing else b""
    return time.perf_counter() - started, answer


def _connect(service: Service, port: int) -> socket.socket:
    started = time.monotonic()
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            service.check(started)
            time.sleep(0.02)
