"""Buyers who each keep a pace of their own and act on their answers, which wrk's cannot."""

import asyncio
import json
import re
import uuid
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from .checks import PATIENCE_SECONDS, require
from .client import Reply

CONNECTIONS = 64
RETRY_SECONDS = 1
CONTENT_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Gateway:
    """All buyers share its connections, and take them in the order in which they ask."""

    def __init__(self, connections: list[Connection]) -> None:
        self._idle = deque(connections)
        self._turns = asyncio.Semaphore(len(connections))

    async def post(self, path: str, token: str, body: str = "") -> Reply:
        """Each call has a new key. After a 503 it sends the same request again, as the API asks."""
        request = (
            f"POST {path} HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer {token}\r\n"
            f"Idempotency-Key: {uuid.uuid4().hex}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        )
        while (reply := await self._send(request)).status == 503:
            await asyncio.sleep(RETRY_SECONDS)
        require(reply.status in (200, 202, 409), f"POST {path} was refused: {reply}")
        return reply

    async def _send(self, request: str) -> Reply:
        async with self._turns:
            reader, writer = self._idle.popleft()
            writer.write(request.encode())
            head = await reader.readuntil(b"\r\n\r\n")
            content = await reader.readexactly(int(CONTENT_LENGTH.findall(head)[0]))
            self._idle.append((reader, writer))
        return Reply(int(head.split(maxsplit=2)[1]), content, len(head) + len(content))

    async def buy(self, path: str, token: str, wait: bool) -> Reply:
        return await self.post(path, token, json.dumps({"quantity": 1, "wait": wait}))


@asynccontextmanager
async def connected(url: str) -> AsyncIterator[Gateway]:
    target = urlsplit(url)
    connections = [await asyncio.open_connection(target.hostname, target.port) for _ in range(CONNECTIONS)]
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            yield Gateway(connections)
    finally:
        for _, writer in connections:
            writer.close()
