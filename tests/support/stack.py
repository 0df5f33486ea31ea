"""A private stack, driven through deploy/stack."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import jwt

from support.http import Endpoint, Operations
from support.programs import ROOT, check_log, environment
from support.timing import eventually
from support.tools import redis

GATEWAYS = ("gateway-1", "gateway-2")
WORKERS = ("worker-1", "worker-2")
PROGRAMS = GATEWAYS + WORKERS
PLAIN_FORM = {"STACK_REDIS": "single", "STACK_BROKERS": 1, "STACK_POOLS": ""}
TUNING = {
    "SECKILL_THREADS": 2,
    "SECKILL_DRAIN_DELAY_MS": 0,  # No load balancer has to notice.
    "SECKILL_OUTAGE_GRACE_SECONDS": 0,  # Or a test that stops the workers would delay the next one's expiry.
    "TZ": "<+0545>-5:45",  # So that any use of local time shows.
}


def processes_in(directory):
    """The id, state and parent of each process or thread that a directory of /proc lists."""
    with suppress(FileNotFoundError, ProcessLookupError):
        for name in filter(str.isdigit, os.listdir(directory)):
            with suppress(OSError):
                state, parent, *_ = Path(directory, name, "stat").read_text().rpartition(")")[2].split()
                yield int(name), state, int(parent)


def has_running_thread(pid):
    """On a busy machine, a process's threads go on for a moment after SIGSTOP."""
    return any(state in "RS" for _, state, _ in processes_in(f"/proc/{pid}/task"))


class Stack:
    def __init__(self, directory, **form):
        """`form` has variables for deploy/stack. Unless it sets the queue, TEST_QUEUE does."""
        self.directory = directory
        self._form = PLAIN_FORM | {"SECKILL_QUEUE": os.environ.get("TEST_QUEUE") or "kafka"} | form
        self.has_kafka = self._form["SECKILL_QUEUE"] == "kafka"
        self._log_bytes_checked = dict.fromkeys(PROGRAMS, 0)

    def up(self):
        self._command("up")
        lines = (self.directory / "env").read_text().replace("'", "").splitlines()
        env = dict(line.split("=", 1) for line in lines if "=" in line)
        self.settings = TUNING | {name: value for name, value in env.items() if name.startswith("SECKILL_")}
        self.jwt_secret = env["SECKILL_JWT_SECRET"]
        self.admin_token = env["SECKILL_ADMIN_TOKEN"]
        self.secrets = [self.jwt_secret, self.admin_token, urlsplit(env["SECKILL_POSTGRES_URL"]).password]
        self.gateways = [Endpoint(url) for url in env["STACK_GATEWAY_URLS"].split(",")]
        self.merchants = [Endpoint(url, self.admin_token) for url in env["STACK_MERCHANT_URLS"].split(",")]
        self.gateway_operations = [Operations(url) for url in env["STACK_GATEWAY_OPS_URLS"].split(",")]
        self.worker_operations = [Operations(url) for url in env["STACK_WORKER_OPS_URLS"].split(",")]
        self.gateway = self.gateways[0]
        self.merchant = self.merchants[0]

    def down(self):
        self._command("down")

    def start(self, name):
        self._command("start", name)

    def address(self, name):
        return "127.0.0.1", int((self.directory / f"kept/port.{name}").read_text())

    def stopped(self, *names):
        return self._ended(names, lambda name: self._command("stop", name))

    def killed(self, *names):
        return self._ended(names, self.kill)

    @contextmanager
    def _ended(self, names, end):
        try:
            for name in names:
                end(name)
            yield
        finally:
            for name in names:
                if not self._is_running(name):
                    self.start(name)

    def kill(self, name):
        os.kill(self.pid(name), signal.SIGKILL)
        eventually(lambda: not self._is_running(name))

    @contextmanager
    def frozen(self, *names):
        """Suspends the processes, which keep their connections and answer nothing."""
        pids = [pid for name in names for pid in self._family(name)]
        try:
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGSTOP)
            eventually(lambda: not any(map(has_running_thread, pids)))
            yield
        finally:
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)

    def save_redis(self, copy):
        """Waits for Redis to write its log, which it puts off while the disk is busy."""
        settled = {"aof_buffer_length:0", "aof_rewrite_in_progress:0"}
        eventually(lambda: settled <= set(redis(self, "INFO", "persistence").split()))
        shutil.copytree(self.directory / "redis", copy)

    def restore_redis(self, copy):
        """Restarts Redis from a copy, which looks like a failover to a lagging replica."""
        with self.stopped("redis"):
            shutil.rmtree(self.directory / "redis")
            shutil.copytree(copy, self.directory / "redis")

    def token(self, buyer, /, **more_claims):
        """A login token. A buyer whose name begins with "vip" is a VIP."""
        claims = {"sub": buyer, "exp": int(time.time()) + 3600, "vip": buyer.startswith("vip")}
        return jwt.encode(claims | more_claims, self.jwt_secret)

    def check_programs_live(self):
        """Fails if a program has died, after restarting it so that one crash fails only one test."""
        dead = [name for name in PROGRAMS if not self._is_running(name)]
        for name in dead:
            self.start(name)
        assert not dead, f"died unasked; the logs are in {self.directory}"

    def log_of(self, name):
        return (self.directory / f"{name}.log").read_text()

    def check_new_log_lines(self):
        for name in PROGRAMS:
            log = (self.directory / f"{name}.log").read_bytes()
            start, end = self._log_bytes_checked[name], log.rfind(b"\n") + 1
            self._log_bytes_checked[name] = end
            check_log(log[start:end].decode(), self.secrets)

    def _command(self, *arguments):
        shape = {"STACK_DIR": self.directory, "STACK_GATEWAYS": len(GATEWAYS), "STACK_WORKERS": len(WORKERS)}
        settings = TUNING | shape | self._form
        subprocess.run([ROOT / "deploy/stack", *arguments], env=environment(settings), check=True)

    def pid(self, name):
        return int((self.directory / f"{name}.pid").read_text().split()[0])

    def _family(self, name):
        """The process and its children, of which PostgreSQL has one for each connection."""
        pid = self.pid(name)
        return [pid, *(child for child, _, parent in processes_in("/proc") if parent == pid)]

    def _is_running(self, name):
        try:
            return "State:\tZ" not in Path(f"/proc/{self.pid(name)}/status").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return False


@contextmanager
def running_stack(directory, **form):
    stack = Stack(directory, **form)
    try:
        stack.up()
        yield stack
    finally:
        stack.down()
    stack.check_new_log_lines()  # Leaks are reported at exit.
