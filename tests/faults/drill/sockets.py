"""Cuts a process's connections, for Kafka, which has no command that does."""

import ctypes
import os
import socket
from contextlib import suppress
from pathlib import Path

from .processes import Process

PIDFD_GETFD = 438  # The same on every architecture that Debian releases for, but MIPS.
libc = ctypes.CDLL(None, use_errno=True)


def borrow(pidfd: int, descriptor: int) -> int:
    copy = libc.syscall(PIDFD_GETFD, pidfd, descriptor, 0)
    if copy < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return copy


def can_cut(process: Process) -> bool:
    """Borrowing a descriptor takes the right to trace its owner, which containers often withhold."""
    try:
        with open(os.pidfd_open(process.pid)) as pidfd:
            os.close(borrow(pidfd.fileno(), 0))
    except OSError:
        return False
    return True


def shut_down_if_to(port: int, descriptor: int) -> None:
    try:
        connection = socket.socket(fileno=descriptor)
    except OSError:
        os.close(descriptor)
        raise
    with connection:
        if connection.family == socket.AF_INET and connection.getpeername()[1] == port:
            connection.shutdown(socket.SHUT_RDWR)


def cut_connections(process: Process, port: int) -> None:
    """The process may close any descriptor, or end, meanwhile."""
    if not process.is_running():
        return
    with suppress(FileNotFoundError, ProcessLookupError), open(os.pidfd_open(process.pid)) as pidfd:
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            with suppress(OSError):
                if os.readlink(link).startswith("socket:"):
                    shut_down_if_to(port, borrow(pidfd.fileno(), int(link.name)))
