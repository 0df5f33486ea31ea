"""PgBouncer in front of the stack's PostgreSQL, with another server connection for each transaction."""

import os
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

from support.programs import free_addresses
from support.timing import eventually


@contextmanager
def running_pooler(stack, directory):
    """Yields the URL to use."""
    target = urlsplit(stack.settings["SECKILL_POSTGRES_URL"])
    host, port = free_addresses(1)[0].split(":")
    password = f"password={target.password}" if target.password else ""
    configuration = directory / "pgbouncer.ini"
    configuration.write_text(f"""
[databases]
{target.path[1:]} = host={target.hostname} port={target.port} user={target.username} {password}
[pgbouncer]
listen_addr = {host}
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 8
server_round_robin = 1
""")
    url = target.geturl().replace(f":{target.port}", f":{port}")
    as_nobody = ["--user", "nobody"] if os.geteuid() == 0 else []  # It refuses to run as root.
    with subprocess.Popen(["/usr/sbin/pgbouncer", "--quiet", *as_nobody, configuration]) as pooler:
        try:
            eventually(lambda: subprocess.run(["psql", "-Xc", "", url], capture_output=True).returncode == 0)
            yield url
        finally:
            pooler.kill()
