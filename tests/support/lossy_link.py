"""A TCP relay in front of the stack's Redis, which can lose the reply to one command."""

import select
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class LossyLink(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, redis_url):
        super().__init__(("127.0.0.1", 0), Relay)
        parts = urlsplit(redis_url)
        self.redis_address = (parts.hostname, parts.port)
        self.url = redis_url.replace(f":{parts.port}", f":{self.server_address[1]}")
        self.marker = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def lose_reply_to(self, marker):
        """The next command with these bytes in it reaches Redis, and then its connection breaks."""
        self.marker = marker


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.redis_address) as redis, suppress(ConnectionError):
            self._relay(self.request, redis)

    def _relay(self, client, redis):
        is_doomed = False
        while True:
            source = select.select([client, redis], [], [])[0][0]
            data = source.recv(1 << 16)
            if not data:
                return
            if source is client:
                is_doomed = is_doomed or (self.server.marker is not None and self.server.marker in data)
                redis.sendall(data)
            elif is_doomed and not data.startswith(b"-NOSCRIPT"):
                self.server.marker = None
                return
            else:
                client.sendall(data)
