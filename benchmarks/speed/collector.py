"""Uploads from 32 concurrent clients, beside an endpoint that does nothing on the same server."""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from measure import show

from hubbub_client import Encoder, Registry, wire

CLIENTS = 32
METRICS = 10
REGISTRY = "".join(
    f'[metrics.m{index}]\nkind = "string"\nepsilon = 1\nepsilon_permanent = 2\nmax_values = 3\n'
    for index in range(METRICS)
)
NOTHING = """
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
from hubbub_pipelines.collector.server import listen, serve

async def nothing(request):
    return Response()

app = Starlette(routes=[Route("/reports", nothing, methods=["POST"])])
serve(app, listen("127.0.0.1", 0), lambda url: print(url, flush=True))
"""


class Server:
    def __init__(self, process):
        self.port = int(process.stdout.readline().rpartition(b":")[2])
        self.answered = self.peak_megabytes = 0

    def requests_a_second(self, reports, requests, *, reconnect=False):
        around_tokens, left = request_around_tokens(reports), iter(range(requests))

        async def client():
            writer = None
            for _ in left:
                if writer is None or reconnect:
                    reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
                tokens = (os.urandom(wire.TOKEN_BYTES).hex().encode() for _ in range(reports))
                writer.write(around_tokens % tuple(tokens))
                head = await reader.readuntil(b"\r\n\r\n")
                assert head.startswith(b"HTTP/1.1 200"), head
                await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
                if reconnect:
                    writer.close()
            writer.close()

        async def crowd():
            await asyncio.gather(*(client() for _ in range(CLIENTS)))

        start = time.perf_counter()
        asyncio.run(crowd())
        self.answered += reports * requests
        return requests / (time.perf_counter() - start)


def request_around_tokens(count):
    metrics, token = [*Registry.parse(REGISTRY).values()], "f" * 2 * wire.TOKEN_BYTES
    reports = []
    for metric in (metrics * count)[:count]:
        cohort, bits = Encoder(metric, os.urandom(32)).encode("example.org")
        fields = metric.name, metric.scheme.fingerprint, "2031-03-05", f"{cohort:04x}", bits.hex()
        reports.append(wire.SentReport(*fields, token))
    (body,) = wire.bodies(reports)
    head = f"POST /reports HTTP/1.1\r\nHost: x\r\nContent-Type: {wire.CONTENT_TYPE}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body.replace(
        token.encode(), b"%b"
    )


@contextmanager
def running(*arguments):
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        yield (server := Server(process))
    finally:
        process.terminate()
        _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    server.peak_megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def collector(out):
    registry = out.with_name("metrics.toml")
    registry.write_text(REGISTRY)
    return running("-m", "hubbub_cli", "collect", "--registry", registry, "--out", out, "--port", 0)


def rates(folder):
    with collector(folder / "rates") as ours, running("-c", NOTHING) as nothing:
        for reports, reconnect in [(1, False), (METRICS, False), (METRICS, True)]:
            rounds = [
                [
                    each.requests_a_second(reports, 3000, reconnect=reconnect)
                    for each in (ours, nothing)
                ]
                for _ in range(3)
            ]
            rate, baseline = map(statistics.median, zip(*rounds, strict=True))
            connections = "new" if reconnect else "kept"
            label = f"Uploads of {reports}, {connections} connections ({rate:,.0f} a second)"
            show(label, rate / baseline, "× nothing", at_least=0.333)


def memory(folder):
    for millions in (0.5, 2):
        with collector(folder / str(millions)) as ours:
            rate = 100 * ours.requests_a_second(100, int(millions * 10_000))
        label = f"Peak memory over {millions} million reports ({rate:,.0f} a second)"
        show(label, ours.peak_megabytes, "MB")
        count = "import sys, pyarrow.dataset as d; print(d.dataset(sys.argv[1]).count_rows())"
        rows = subprocess.check_output([sys.executable, "-c", count, folder / str(millions)])
        assert int(rows) == ours.answered


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        rates(Path(name))
        memory(Path(name))
