"""A client with an address and headers of its own, as a browser or a proxy has."""

from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPSConnection

from support.http import TIMEOUT_SECONDS, Connection, Endpoint

SHOP = "https://shop.example"
STRANGER = "https://stranger.example"
PREFLIGHT = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}


class Visitor(Endpoint):
    """`source` is a loopback address. `tls` is the SSLContext for an https URL."""

    def __init__(self, url, source="127.0.0.1", *, origin=None, forwarded_for=None, tls=None):
        super().__init__(url)
        self._options = {"timeout": TIMEOUT_SECONDS, "source_address": (source, 0)}
        self._tls = tls
        headers = {"Origin": origin, "X-Forwarded-For": forwarded_for}
        self._headers = {name: value for name, value in headers.items() if value is not None}

    def connect(self):
        connection = Connection(self._address)
        if self._tls:
            connection._http = HTTPSConnection(*self._address, context=self._tls, **self._options)
        else:
            connection._http = HTTPConnection(*self._address, **self._options)
        return closing(connection)

    def request(self, method, path, body=None, *, headers=None, **options):
        return super().request(method, path, body, headers=self._headers | (headers or {}), **options)

    @contextmanager
    def unanswered_get(self, path):
        """Sends the request, and stays connected without waiting for its answer."""
        with self.connect() as connection:
            connection._http.request("GET", path, headers=self._headers)
            yield


def is_readable(reply, origin=SHOP):
    """Whether a browser shows the answer, with the headers that matter, to a script from that origin."""
    exposed = reply.headers.get("Access-Control-Expose-Headers", "").split(", ")
    grants = reply.headers.get_all("Access-Control-Allow-Origin")
    return grants in ([origin], ["*"]) and {"Location", "Retry-After"} <= set(exposed)
