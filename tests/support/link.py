"""A TCP relay in front of the stack's Redis or PostgreSQL, which stops at a chosen byte."""

import select
import socket
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from support.timing import PATIENCE_SECONDS


@dataclass
class Trap:
    """Holds traffic once, on the first connection that sends all the markers in order."""

    markers: tuple
    lets_request_through: bool
    sprung: threading.Event = field(default_factory=threading.Event)
    opened: threading.Event = field(default_factory=threading.Event)
    cuts: bool = False

    def wait(self):
        assert self.sprung.wait(PATIENCE_SECONDS), f"nothing sent {self.markers}"

    def release(self):
        self.opened.set()

    def cut(self):
        """Drops the held bytes, and breaks the connection."""
        self.cuts = True
        self.opened.set()

    def hold(self):
        self.sprung.set()
        self.opened.wait()
        if self.cuts:
            raise ConnectionError


class Link(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), Relay)
        parts = urlsplit(url)
        self.target = (parts.hostname, parts.port)
        self.url = url.replace(f":{parts.port}", f":{self.server_address[1]}")
        self.trap = None
        self.counted, self.count = (
            None,
            0,
        )  # Bytes to look for in what is sent, and how often they were there.
        self.is_flowing = threading.Event()
        self.is_flowing.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}).start()
        return self

    def __exit__(self, *_):
        self.is_flowing.set()
        if self.trap:
            self.trap.cut()
        self.shutdown()
        self.server_close()

    def hold_request(self, *markers):
        """Holds the command that has the last marker, before the server gets it."""
        self.trap = Trap(markers, lets_request_through=False)
        return self.trap

    def hold_reply(self, *markers):
        """Lets the server run the command that has the last marker, and holds its reply."""
        self.trap = Trap(markers, lets_request_through=True)
        return self.trap


class Relay(socketserver.BaseRequestHandler):
    trap, seen, is_doomed = None, 0, False

    def handle(self):
        with suppress(ConnectionError), socket.create_connection(self.server.target) as server:
            while True:
                source = select.select([self.request, server], [], [])[0][0]
                if not (data := source.recv(1 << 20)):
                    return
                self.server.is_flowing.wait()
                if source is server:
                    self._pass_reply(data)
                else:
                    self._pass_request(data, server)

    def _pass_request(self, data, server):
        if self.server.counted:
            self.server.count += data.count(self.server.counted)
        if self.trap is not self.server.trap:
            self.trap, self.seen, self.is_doomed = self.server.trap, 0, False
        trap = self.trap
        if trap and not trap.sprung.is_set() and not self.is_doomed and trap.markers[self.seen] in data:
            self.seen += 1
            self.is_doomed = self.seen == len(trap.markers)
            if self.is_doomed and not trap.lets_request_through:
                trap.hold()
        server.sendall(data)

    def _pass_reply(self, data):
        if self.is_doomed and not self.trap.sprung.is_set() and not data.startswith(b"-NOSCRIPT"):
            self.trap.hold()
        self.request.sendall(data)
