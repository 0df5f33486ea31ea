"""The ledger's baseline: a transaction for each order, on one stock row, in the stack's own PostgreSQL."""

import re
import subprocess
from pathlib import Path

from .checks import require
from .meter import Meter
from .results import Round
from .stack import Stack

CLIENT_COUNTS = (1, 2, 4, 16)
STOCK = 10**9
TABLES = f"""
CREATE SCHEMA baseline;
CREATE TABLE baseline.stock AS SELECT 1 AS id, {STOCK} AS remaining;
ALTER TABLE baseline.stock ADD PRIMARY KEY (id);
CREATE TABLE baseline.orders (id bigserial PRIMARY KEY, buyer bigint, item int, created_at timestamptz)
"""


class Pgbench:
    def __init__(self, stack: Stack, seconds: int) -> None:
        """Finds the number of clients that suits it best."""
        self._stack = stack
        self._seconds = seconds
        stack.postgres.run(TABLES)
        self.clients = max(CLIENT_COUNTS, key=lambda clients: self._run(clients, 2).rate)

    def round(self) -> Round:
        return self._run(self.clients, self._seconds)

    def _run(self, clients: int, seconds: int) -> Round:
        postgres = self._stack.postgres
        postgres.run(f"TRUNCATE baseline.orders; UPDATE baseline.stock SET remaining = {STOCK}")
        postgres.run("VACUUM FULL baseline.stock")
        command = [
            "pgbench",
            "--no-vacuum",
            "--protocol=prepared",
            f"--client={clients}",
            f"--time={seconds}",
        ]
        command += [f"--file={Path(__file__).with_name('order.sql')}"]
        meter = Meter(self._stack.pids("postgres"), self._stack.redis)
        output = subprocess.check_output([*command, self._stack.settings["SECKILL_POSTGRES_URL"]], text=True)
        count = int(re.findall(r"actually processed: (\d+)", output)[0])
        result = meter.read(count, count / float(re.findall(r"tps = ([\d.]+)", output)[0]))
        require(int(postgres.run("SELECT count(*) FROM baseline.orders")) >= count, "pgbench wrote too few")
        return result
