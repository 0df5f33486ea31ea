"""Brings the broker to the state of one that has been serving for a while."""

import subprocess

MESSAGES = b"buyer:%s\n" % (b"x" * 220) * 400_000
PASSES = 3
TOPIC = "seckill_requests_dlq"  # Nothing reads it.


def warm_up(brokers: str) -> None:
    """Otherwise its JVM would spend one of the two cores on compiling, all through the rounds."""
    kcat = ["kcat", "-q", "-b", brokers, "-t", TOPIC]
    as_gateways = ["-Xbatch.num.messages=32", "-Xlinger.ms=0", "-Xmax.in.flight=1", "-Xacks=all"]
    with subprocess.Popen([*kcat, "-C"], stdout=subprocess.DEVNULL) as consumer:
        try:
            for number in range(PASSES):
                idempotence = f"-Xenable.idempotence={number % 2}"
                subprocess.run([*kcat, "-P", "-K:", *as_gateways, idempotence], input=MESSAGES, check=True)
        finally:
            consumer.terminate()
