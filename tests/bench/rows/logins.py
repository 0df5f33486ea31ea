"""What a login provider's token costs when a gateway first sees it, against OpenSSL's own benchmark."""

import json
import re
import subprocess
import time
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

from ..bench import Bench
from ..meter import user_used_us
from ..results import Table
from ..sale import Sale
from .purchases import refuse

AUDIENCE = "shop"
TOKENS = 200  # The gateway is made to remember next to none, so each is new every time it comes round.


def openssl(*arguments: str | Path, message: str = "") -> bytes:
    return subprocess.run(
        ["openssl", *arguments], input=message.encode(), capture_output=True, check=True
    ).stdout


def encode(data: bytes | dict[str, object]) -> str:
    return (
        urlsafe_b64encode(data if isinstance(data, bytes) else json.dumps(data).encode()).decode().rstrip("=")
    )


class Signer:
    def __init__(self, directory: Path, algorithm: str) -> None:
        self.algorithm = algorithm
        self._is_rsa = algorithm == "RS256"
        self._file = directory / f"{algorithm}.pem"
        kind = ("RSA", "rsa_keygen_bits:2048") if self._is_rsa else ("EC", "ec_paramgen_curve:P-256")
        openssl("genpkey", "-algorithm", kind[0], "-pkeyopt", kind[1], "-out", self._file)

    def public_key(self) -> dict[str, str]:
        """Its DER ends in the modulus and five bytes for the exponent, or in the point."""
        der = openssl("pkey", "-in", self._file, "-pubout", "-outform", "DER")
        if self._is_rsa:
            return {"kid": self.algorithm, "kty": "RSA", "n": encode(der[-261:-5]), "e": encode(der[-3:])}
        return {
            "kid": self.algorithm,
            "kty": "EC",
            "crv": "P-256",
            "x": encode(der[-64:-32]),
            "y": encode(der[-32:]),
        }

    def token(self, buyer: str) -> str:
        header = encode({"alg": self.algorithm, "kid": self.algorithm})
        signed = f"{header}.{encode({'sub': buyer, 'aud': AUDIENCE, 'exp': int(time.time()) + 3600})}"
        signature = openssl("dgst", "-sha256", "-sign", self._file, message=signed)
        if not self._is_rsa:  # DER has a sequence of two integers, each after its tag and its length.
            middle = 4 + signature[3]
            numbers = signature[4:middle], signature[middle + 2 :]
            signature = b"".join(int.from_bytes(number).to_bytes(32) for number in numbers)
        return f"{signed}.{encode(signature)}"

    def openssl_us(self) -> float:
        """For one verification. The last field of the summary is how many it does in a second of CPU time."""
        output = openssl("speed", "-mr", "-seconds", "1", "rsa2048" if self._is_rsa else "ecdsap256").decode()
        return 1e6 / float(re.findall(r"^\+F[24]:\d+:\d+:[\d.]+:([\d.]+)", output, re.M)[0])


def spread(ratios: list[float]) -> str:
    return f"{median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"


def line(bench: Bench, sale: Sale, signer: Signer) -> list[str]:
    tokens = [signer.token(f"buyer-{number}") for number in range(TOKENS)]
    gateway = bench.stack.pid("server")

    def cost_us(some: list[str]) -> tuple[float, float]:
        """In all, and in user space. Each slow answer must wake wrk, so its send costs the kernel more."""
        file = bench.directory / "tokens"
        file.write_text("\n".join(some))
        side = replace(bench, load=replace(bench.load, token_file=file))
        before_us = user_used_us(gateway)
        result = refuse(side, side.press_seckill, sale.purchase_url)
        return result.cpu_us["server"], (user_used_us(gateway) - before_us) / result.totals.replies

    rounds = [(cost_us(tokens[:1]), cost_us(tokens), signer.openssl_us()) for _ in range(bench.rounds)]
    wholes = [(known[0], new[0], baseline) for known, new, baseline in rounds]
    return [
        signer.algorithm,
        *(f"{median(column):.1f}" for column in zip(*wholes, strict=True)),
        *(
            spread([(new[part] - known[part]) / baseline for known, new, baseline in rounds])
            for part in (0, 1)
        ),
    ]


def logins(bench: Bench) -> Iterator[Table]:
    signers = [Signer(bench.directory, algorithm) for algorithm in ("RS256", "ES256")]
    (bench.nginx.directory / "jwks.json").write_text(
        json.dumps({"keys": [each.public_key() for each in signers]})
    )
    sale = Sale(bench.stack, "sold-out", 1)
    sale.sell_out()
    bench.stack.restart(
        "gateway-1", JWKS_URL=bench.nginx.url("/jwks.json"), JWT_AUDIENCE=AUDIENCE, JWT_CACHE_SIZE="1"
    )
    yield Table(
        "A sold-out answer with a provider's token: µs of the gateway's CPU",
        ["", "Seen before", "First seen", "`openssl speed`", "The difference, to that", "In user space"],
        [line(bench, sale, signer) for signer in signers],
    )
