"""Single HTTP requests, for setting up and checking."""

import json
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    size_bytes: int  # As on the wire, with the status line and headers.

    def json(self) -> Any:
        return json.loads(self.body)


def call(method: str, url: str, token: str | None = None, body: object = None, accept: str = "*/*") -> Reply:
    headers = {"Content-Type": "application/json", "Accept": accept}
    if token is not None:
        headers["Authorization"] = f"Bearer {token}"
    target = urlsplit(url)
    with closing(HTTPConnection(target.netloc, timeout=300)) as connection:
        connection.request(
            method,
            url.removeprefix(f"http://{target.netloc}"),
            None if body is None else json.dumps(body),
            headers,
        )
        response = connection.getresponse()
        content = response.read()
    lines = [f"HTTP/1.1 {response.status} {response.reason}"]
    lines += [f"{name}: {value}" for name, value in response.getheaders()]
    return Reply(response.status, content, len("\r\n".join([*lines, "", ""])) + len(content))


def buy(url: str, token: str) -> Reply:
    return call("POST", url, token, {"quantity": 1})
