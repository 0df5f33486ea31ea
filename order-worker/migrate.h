/* `seckill-worker migrate`: the schema and the topics, which a worker otherwise makes as it starts. */
#pragma once

int worker_migrate(const char *operand);
