"""Just enough HTTP/1.1, on connections that are kept alive."""

import asyncio
import re
import time
from dataclasses import dataclass

MAX_IDLE_SECONDS = 5  # Far below the servers' timeouts, so that no request meets a closing connection.
CONTENT_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)")


class NotConnected(Exception):
    """Nothing was sent."""


@dataclass
class Response:
    status: int
    head: bytes  # In lower case.
    body: bytes


@dataclass
class Connection:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    idle_since: float = 0

    def is_usable(self) -> bool:
        is_open = not self.reader.at_eof() and not self.writer.is_closing()
        return is_open and time.monotonic() - self.idle_since < MAX_IDLE_SECONDS

    async def exchange(self, request: bytes) -> Response:
        self.writer.write(request)
        head = (await self.reader.readuntil(b"\r\n\r\n")).lower()
        return Response(int(head[9:12]), head, await self._read_body(head))

    async def _read_body(self, head: bytes) -> bytes:
        if b"\r\ntransfer-encoding: chunked" not in head:
            length = CONTENT_LENGTH.search(head)
            return await self.reader.readexactly(int(length[1]) if length else 0)
        chunks = []
        while size := int(await self.reader.readuntil(b"\r\n"), 16):
            chunks.append((await self.reader.readexactly(size + 2))[:-2])
        await self.reader.readexactly(2)
        return b"".join(chunks)


class Pool:
    """The connections to one loopback port."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[Connection] = []

    async def send(self, method: str, path: str, headers: str, body: str) -> Response:
        request = (
            f"{method} {path} HTTP/1.1\r\nHost: drill\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}"
        )
        connection = await self._take()
        try:
            response = await connection.exchange(request.encode())
        except BaseException:
            connection.writer.close()
            raise
        if b"\r\nconnection: close" in response.head:
            connection.writer.close()
        else:
            connection.idle_since = time.monotonic()
            self._idle.append(connection)
        return response

    def close(self) -> None:
        while self._idle:
            self._idle.pop().writer.close()

    async def _take(self) -> Connection:
        while self._idle:
            connection = self._idle.pop()
            if connection.is_usable():
                return connection
            connection.writer.close()
        try:
            return Connection(*await asyncio.open_connection("127.0.0.1", self._port))
        except OSError as error:
            raise NotConnected from error
