"""The command line."""

import argparse
import asyncio
import gc
import random
import socket
import sys
import tempfile
from pathlib import Path

from support.postgres import PostgresFailed

from . import report
from .checks import find_violations
from .conduct import Goal, conduct
from .evidence import Evidence
from .forms import FORMS
from .history import recording
from .interrupts import treat_endings_as_interrupts
from .plan import KINDS, PHASES, kinds_of
from .receiver import webhook_settings
from .stack import running_stack
from .tools import ToolFailed


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def unused_directory(text: str) -> Path:
    path = Path(text).resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise argparse.ArgumentTypeError(f"{text} must be new or empty")
    return path


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/faults/drill/run",
        description="Sells to a crowd on a temporary stack while its processes are killed, frozen, wiped, "
        "restored and cut off, and then checks the eight promises. Faults go on until both counts are "
        "reached.",
        epilog="STACK_BIN_DIR names the build to drill. The exit status is 1 if a promise was broken, and 2 "
        "if the drill could not be carried out.",
    )
    add = parser.add_argument
    add(
        "--form",
        choices=FORMS,
        default="default",
        help="`pools` has a second Redis, `redis-queue` has no Kafka, and `largest` has Redis Cluster, "
        "sales in shards, and three brokers (default: one server of each kind)",
    )
    add(
        "--only",
        nargs="+",
        choices=KINDS,
        metavar="KIND",
        help=f"deal only these kinds of fault, one at a time: {', '.join(map(repr, KINDS))}",
    )
    add(
        "--during",
        nargs="+",
        choices=PHASES,
        default=[],
        metavar="PHASE",
        help=f"aim every fault at a draw, in one of these phases: {', '.join(PHASES)}",
    )
    add("--seed", type=int, help="decides the faults, though not how they race (default: random)")
    add("--faults", type=positive, default=20, help="at least this many faults (default: 20)")
    add("--purchases", type=positive, default=10000, help="and purchases with a verdict (default: 10000)")
    add(
        "--rate",
        type=positive,
        default=1500,
        help="purchases a second, at most, and a fifth as many again in sales with a line (default: 1500)",
    )
    place = parser.add_mutually_exclusive_group().add_argument
    place("--keep", type=unused_directory, metavar="DIR", help="keep the history, the dumps and the logs")
    place("--check", type=Path, metavar="DIR", help="run nothing, and check a kept directory again")
    options = parser.parse_args()
    if impossible := sorted(set(options.only or ()) - kinds_of(FORMS[options.form])):
        parser.error(f"the form {options.form} has no fault {impossible[0]!r}")
    return options


def drill(options: argparse.Namespace, directory: Path) -> None:
    seed = random.randrange(1_000_000) if options.seed is None else options.seed
    goal = Goal(seed, options.faults, options.purchases, options.rate, options.only, options.during)
    print(f"Seed {seed}", flush=True)
    directory.mkdir(parents=True, exist_ok=True)
    form = FORMS[options.form]
    with recording(directory) as history, socket.create_server(("127.0.0.1", 0)) as listener:
        settings = {} if form.has_kafka else webhook_settings(listener)
        with running_stack(directory / "stack", form, settings, history) as stack:
            asyncio.run(conduct(goal, stack, history, listener, directory))


def check(directory: Path) -> int:
    gc.disable()  # The evidence is kept to the end, and searching it for garbage takes half of the time.
    evidence = Evidence.load(directory)
    violations = find_violations(evidence)
    report.print_counts(evidence)
    report.print_violations(violations)
    return 1 if violations else 0


def run(options: argparse.Namespace) -> int:
    if options.check:
        return check(options.check)
    with tempfile.TemporaryDirectory(prefix="seckill-drill.") as scratch:
        directory = options.keep or Path(scratch)
        drill(options, directory)
        return check(directory)


def main() -> int:
    options = parse_options()
    treat_endings_as_interrupts()
    try:
        status = run(options)
    except* (ToolFailed, PostgresFailed, OSError) as failures:
        print(f"The drill could not be carried out: {failures.exceptions[0]}", file=sys.stderr)
        status = 2
    except* KeyboardInterrupt:
        status = 130
    return status


if __name__ == "__main__":
    sys.exit(main())
