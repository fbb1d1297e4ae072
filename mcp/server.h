/*
 * The Model Context Protocol over standard input and output. One thread waits for the client, the
 * calls and the background commands, and never blocks on any one of them.
 */
#pragma once

#include <stdint.h>

/*
 * Serves the running sandbox of that name until the client has gone, or SIGTERM, SIGINT or SIGHUP
 * has come. Those stay blocked, so that the caller can stop the sandbox in peace. `disk` is its
 * limit, which also bounds its checkpoints.
 */
int mcp_serve(const char *sandbox, uint64_t disk);
