"""Running a program beside the stack, with settings of its own, and judging a program's log."""

import json
import os
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.http import Endpoint, Operations
from support.timing import PATIENCE_SECONDS, eventually

ROOT = Path(__file__).resolve().parents[2]
BIN_DIR = Path(os.environ.get("STACK_BIN_DIR") or ROOT / ".build/release/bin").resolve()
GATEWAY = "seckill-gateway"
WORKER = "seckill-worker"


def environment(settings):
    """The caller's environment, less any setting that could point a test at somebody's real servers."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("SECKILL_")}
    return inherited | {name: str(value) for name, value in settings.items() if value is not None}


def check_log(text, secrets):
    assert "Sanitizer" not in text, text
    assert "runtime error:" not in text, text
    for line in text.splitlines():
        assert line.startswith("{"), text
        assert json.loads(line).keys() >= {"time", "level", "message"}
        assert not any(secret in line for secret in secrets)


def free_addresses(count=2):
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]


def listening_anywhere(settings):
    api, operations = free_addresses()
    return {"SECKILL_LISTEN": api, "SECKILL_OPS_LISTEN": operations} | settings


def run(program, *arguments, settings):
    """Runs a command that ends by itself."""
    return subprocess.run(
        [BIN_DIR / program, *arguments],
        env=environment(listening_anywhere(settings)),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )


class Server:
    """A gateway or worker that belongs to one test."""

    def __init__(self, program, arguments, settings, log_path):
        settings = listening_anywhere(settings)
        self.api = Endpoint(f"http://{settings['SECKILL_LISTEN']}")
        self.operations = Operations(f"http://{settings['SECKILL_OPS_LISTEN']}")
        self._log_path = log_path
        self._expected_status = 0
        self._was_signalled = False
        with log_path.open("w") as log:
            self._process = subprocess.Popen(
                [BIN_DIR / program, *arguments], env=environment(settings), stdout=log, stderr=log
            )

    @property
    def log(self):
        return self._log_path.read_text()

    def wait_until_ready(self):
        eventually(lambda: self._process.poll() is not None or self.operations.is_ready())
        assert self._process.poll() is None, self.log

    @contextmanager
    def frozen(self):
        """What is sent to it meanwhile arrives all at once."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, self._process.pid, os.WSTOPPED)
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def terminate(self):
        if not self._was_signalled:
            assert self._process.poll() is None, f"died unasked:\n{self.log}"
            self._was_signalled = True
            self._process.terminate()

    def kill(self):
        self._was_signalled = True
        self._process.kill()
        self._expected_status = self._process.wait()

    def stop(self):
        """Asks for a drain, and insists on a clean exit."""
        try:
            self.terminate()
            assert self._process.wait(PATIENCE_SECONDS) == self._expected_status, self.log
        finally:
            self._process.kill()
            self._process.wait()
