"""The rows of the benchmark. Each gets a stack of its own."""

from collections.abc import Callable, Iterable
from functools import partial

from ..bench import Bench
from ..results import Result
from ..stalls import LOG_COLLECTIONS
from .backlog import backlog
from .carts import carts
from .draw import draw
from .drop import drop
from .entries import entries
from .fairness import fairness
from .forms import forms
from .growth import growth, many_sales
from .idle import idle
from .latency import latency
from .logins import logins
from .losers import losers, public_sale
from .memory import memory
from .migration import migration
from .office import office
from .payments import payments
from .purchases import accepted, committed, sold_out
from .recovery import recovery
from .shards import shards
from .soak import soak

ROWS: dict[str, Callable[[Bench], Iterable[Result]]] = {
    "drop": drop,
    "sold-out": sold_out,
    "public-sale": public_sale,
    "losers": losers,
    "logins": logins,
    "accepted": accepted,
    "two-buckets": partial(accepted, has_buyer_buckets=True),
    "committed": committed,
    "payments": payments,
    "carts": carts,
    "backlog": backlog,
    "fairness": fairness,
    "entries": entries,
    "draw": draw,
    "growth": growth,
    "many-sales": many_sales,
    "idle": idle,
    "shards": shards,
    "forms": forms,
    "latency": latency,
    "memory": memory,
    "recovery": recovery,
    "migration": migration,
    "office": office,
    "soak": soak,
}

# Settings for deploy/stack, where a row needs another form than the default.
ROW_FORMS = {"shards": {"STACK_REDIS": "cluster"}, "latency": LOG_COLLECTIONS}
