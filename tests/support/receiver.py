"""A shop's webhook endpoint on loopback, which believes only what `standardwebhooks` verifies."""

import base64
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from standardwebhooks import Webhook

from support.loopback import LoopbackServer


def new_secret(size=32):
    return "whsec_" + base64.b64encode(os.urandom(size)).decode()


@dataclass
class Call:
    event: dict
    body: bytes
    headers: dict
    at: float
    status: int = 0  # 0 until the call is answered.


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        receiver = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(Webhook(receiver.secret).verify(body, headers), body, headers, time.monotonic())
        receiver.calls.append(call)
        status, extra_headers = receiver.answer(call.event)
        with suppress(OSError):  # The worker may have given up.
            self.send_response(status)
            for name, value in ({"Content-Length": 0} | extra_headers).items():
                self.send_header(name, value)
            self.end_headers()
            call.status = status

    def log_message(self, *_):
        pass


class Receiver(LoopbackServer):
    def __init__(self, certificate=None):
        self.secret = new_secret()
        self.calls = []
        self.answer = lambda event: (204, {})
        self.released = threading.Event()  # Set this to end the answers that hang.
        super().__init__(Handler, "/hooks", certificate)

    @property
    def settings(self):
        return {"SECKILL_WEBHOOK_URL": self.url, "SECKILL_WEBHOOK_SECRET": self.secret}

    def hang(self, _event):
        self.released.wait()
        return 204, {}

    def calls_about(self, subject):
        return [call for call in self.calls if call.event["subject"] == subject]

    def types_in(self, sale):
        """Of the events about this sale's orders, as they came. Earlier tests' orders change meanwhile."""
        return [call.event["type"] for call in self.calls if call.event["data"].get("sale") == sale.id]

    def taken(self, subject):
        """The events that were answered with a 2xx, without redeliveries, by version."""
        by_id = {
            call.event["id"]: call.event for call in self.calls_about(subject) if call.status // 100 == 2
        }
        return sorted(by_id.values(), key=lambda event: event["data"]["version"])

    def __exit__(self, *_):
        self.released.set()
        super().__exit__()
