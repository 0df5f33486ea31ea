"""Copies the ledger and the events out, with the servers' own clients."""

from pathlib import Path

from .stack import Stack

TABLES = ("sales", "items", "orders")


async def dump_all(stack: Stack, directory: Path) -> None:
    for table in TABLES:
        with (directory / f"{table}.jsonl").open("w") as file:
            await stack.psql(f"SELECT row_to_json({table}.*) FROM {table}", output=file)
    with (directory / "events.jsonl").open("w") as file:
        line = '{"published_ms": %T, "key": "%k", "event": %s}\n'
        await stack.kcat("-C", "-e", "-t", "seckill_events", "-o", "beginning", "-f", line, output=file)
