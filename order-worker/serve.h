/* The worker's default command: the jobs and the merchant API, until SIGTERM. */
#pragma once

int worker_serve(const char *operand);
