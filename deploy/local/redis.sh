# shellcheck shell=bash
# Redis. Stock counts rest on every record, so nothing may be evicted.

redis_prepare() {
    mkdir -p "$STACK_DIR/redis"
}

redis_run() {
    cd "$STACK_DIR/redis" || exit
    process_become redis-server --bind 127.0.0.1 --port "$(port_of redis)" \
        --appendonly yes --appendfsync everysec --save '' --maxmemory-policy noeviction
}

# Redis listens while it loads its data, and answers with an error until it has.
redis_is_ready() {
    [[ $(timeout 2 redis-cli -h 127.0.0.1 -p "$(port_of redis)" ping) == PONG ]]
}
