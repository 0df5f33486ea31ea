"""One stack serves the whole session, and each test has sales of its own.

After every test its sales are audited, and the programs must still be alive, with logs that are JSON lines
and show no secret and no sanitizer report. STACK_BIN_DIR names the build to test.
"""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from support.browser import chromium, page_in
from support.link import Link
from support.programs import GATEWAY, Server, check_log
from support.sale import OUTCOME_UNKNOWN, Sale, definition
from support.stack import running_stack
from support.storefront import running_storefront
from support.timing import eventually
from support.tools import unsubscribe

sale_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("stack")) as stack:
        yield stack


@pytest.fixture(autouse=True)
def programs_stay_healthy(stack):
    yield
    try:
        stack.check_new_log_lines()
    finally:
        stack.check_programs_live()


@pytest.fixture
def unborn_sale(stack):
    """A sale that the test has yet to PUT. Its id gets 404, which needs the catalogue to be in Redis."""
    eventually(lambda: stack.gateway.get("/v1/sales/none").status == 404)
    sale = Sale(stack, f"sale-{next(sale_numbers):04}")
    yield sale
    sale.audit()


@pytest.fixture
def new_sale(stack):
    """Creates a sale from the arguments of `definition`."""
    sales = []

    def create(**fields):
        sale = Sale(stack, f"sale-{next(sale_numbers):04}")
        sale.put(definition(**fields)).expect(201)
        sales.append(sale)
        return sale

    yield create
    for sale in sales:
        sale.audit()


@pytest.fixture
def sale(new_sale):
    """Ten units of one item, one for each buyer."""
    return new_sale()


@pytest.fixture
def launch(stack, tmp_path):
    """Starts one more program on the stack's servers. A setting of None is left out."""
    numbers = itertools.count(1)

    def finish(server):
        server.stop()
        check_log(server.log, stack.secrets)

    def start(program, *arguments, wait=True, **settings):
        log_path = tmp_path / f"{program}-{next(numbers)}.log"
        server = Server(program, arguments, stack.settings | settings, log_path)
        if settings.get("SECKILL_WEBHOOK_URL"):
            endings.callback(unsubscribe, stack)
        endings.callback(finish, server)
        if wait:
            server.wait_until_ready()
        return server

    with ExitStack() as endings:
        yield start


@pytest.fixture
def buy_unheard(launch, redis_link):
    """Buys through a gateway that loses Redis's reply, so that the order is reserved and never published."""

    def attempt(sale, buyer):
        redis_link.hold_reply(buyer.encode()).cut()
        assert sale.buy(buyer, key="k", via=gateway.api).outcome == OUTCOME_UNKNOWN
        return sale.orders_of(buyer)

    def buy(sale, buyer):
        (order,) = eventually(lambda: attempt(sale, buyer))  # The lost reply may have been a refusal.
        sale.expect_order(order)
        return order

    gateway = launch(GATEWAY, SECKILL_REDIS_URL=redis_link.url, SECKILL_THREADS=1)
    yield buy
    gateway.stop()


@pytest.fixture
def background():
    """Starts a call on another thread, and returns its future."""
    with ThreadPoolExecutor(16) as pool:
        yield pool.submit


@pytest.fixture
def redis_link(stack):
    with Link(stack.settings["SECKILL_REDIS_URL"]) as link:
        yield link


@pytest.fixture
def postgres_link(stack):
    with Link(stack.settings["SECKILL_POSTGRES_URL"]) as link:
        yield link


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with page_in(browser) as page:
        yield page


@pytest.fixture(scope="module")
def shop(stack, tmp_path_factory):
    with running_storefront(stack, tmp_path_factory.mktemp("shop")) as shop:
        yield shop


@pytest.fixture(scope="module")
def shared_page(browser):
    """A new page costs more than most of the storefront's tests, and a small one is quicker to paint."""
    with page_in(browser, viewport={"width": 320, "height": 640}) as page:
        yield page
