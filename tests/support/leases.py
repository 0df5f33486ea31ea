"""What gateways refuse from their leases, without asking Redis."""

from support.http import total
from support.timing import eventually


def refused_from_memory(stack):
    return total(stack.gateway_operations, "seckill_refused_from_memory_total")


def wait_until_refused_from_memory(stack, purchase):
    """A lease from before the last unit or place went sends purchases to Redis until it runs out.

    Each gateway thread has its own lease, so `purchase` must use the connection that the test goes on with.
    """
    before = refused_from_memory(stack)

    def is_refused_from_memory():
        purchase()
        return refused_from_memory(stack) > before

    eventually(is_refused_from_memory)
