"""Erasing a buyer, and searching all that the ledger and Redis keep for what should be gone."""

import re
import uuid

from support import postgres
from support.timing import certain_reply
from support.tools import lua

PATH = "/admin/v1/buyers/erase"
SEARCH_REDIS = """
local readers = {
    string = {'GET'}, hash = {'HGETALL'}, set = {'SMEMBERS'},
    list = {'LRANGE', 0, -1}, zset = {'ZRANGE', 0, -1}, stream = {'XRANGE', '-', '+'},
}
local function has(value)
    if type(value) == 'string' then return value:find(ARGV[1], 1, true) end
    for _, part in ipairs(value or {}) do
        if has(part) then return true end
    end
end
local found = {}
for _, key in ipairs(redis.call('KEYS', '*')) do
    local reader = readers[redis.call('TYPE', key).ok]
    if has(key) or has(redis.call(reader[1], key, unpack(reader, 2))) then found[#found + 1] = key end
end
return found"""


def unique_name():
    """An erasure reaches every sale, so no other test may have used the name."""
    return f"person-{uuid.uuid4().hex[:12]}"


def erase(stack, buyer):
    """Asks until the answer is certain: a busy machine may not drain the queue in time."""
    return certain_reply(lambda: stack.merchant.post(PATH, {"buyer": buyer}))


def places_with(stack, text):
    """The ledger's tables that have this text anywhere, also as bytes, and "redis" if any key there has."""
    dump = postgres.run_client(stack.directory, "pg_dump", "--data-only")
    tables = re.findall(r"^COPY public\.(\w+) (.*?)^\\\.$", dump, re.M | re.S)
    places = {table for table, rows in tables if text in rows or text.encode().hex() in rows}
    return places | ({"redis"} if lua(stack, SEARCH_REDIS, text).strip() else set())
