/* The gateway as a process: starts its threads, and drains them on SIGTERM. */
#pragma once

/* Returns the exit status. */
int gateway_serve(const char *operand);
