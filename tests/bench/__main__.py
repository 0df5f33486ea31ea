"""The command line."""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

from . import report
from .checks import InvalidRun
from .nginx import running_nginx
from .recovery import recovery
from .rows import ROWS, Bench
from .stack import running_stack
from .wrk import Load

ROW_NAMES = ["recovery", *ROWS]  # The first wipes Redis, and would have to load the others' sales too.


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/bench/run",
        description="Measures one gateway thread beside nginx, in a temporary stack. Needs an idle machine.",
    )
    parser.add_argument("--rounds", type=positive, default=7, help="rounds to take medians of (default: 7)")
    parser.add_argument("--seconds", type=positive, default=3, help="length of a round (default: 3)")
    parser.add_argument("--rows", nargs="+", choices=ROW_NAMES, default=ROW_NAMES, help="(default: all)")
    return parser.parse_args()


def run(options: argparse.Namespace, scratch: Path) -> None:
    with running_stack(scratch / "stack") as stack, running_nginx(scratch / "nginx", stack.redis) as nginx:
        load = Load.prepare(stack, scratch / "tokens", options.seconds)
        bench = Bench(stack, nginx, load, options.rounds)
        report.print_method(options.rounds, options.seconds)
        for row in options.rows:
            if row == "recovery":
                recovery(bench)
            else:
                report.print_comparison(ROWS[row](bench))


def main() -> None:
    options = parse_options()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)  # Unwinding is what stops the servers.
    try:
        with tempfile.TemporaryDirectory(prefix="seckill-bench.") as scratch:
            run(options, Path(scratch))
    except InvalidRun as reason:
        sys.exit(f"The run is invalid: {reason}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
