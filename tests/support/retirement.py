"""Making a sale leave Redis."""

import time

from support.programs import WORKER
from support.timing import eventually, format_time
from support.tools import keys_of


def retire_sale(stack, launch, sale):
    sale.put(sale.get().json | {"ends_at": format_time(time.time())}).expect(200)
    worker = launch(WORKER, SECKILL_RETENTION_SECONDS=1)
    eventually(lambda: f'"sale is retired","sale":"{sale.id}"' in worker.log)
    worker.stop()
    assert keys_of(stack, sale) == []
