/* Playing the client of `cordon mcp`. */
#pragma once

#include "selftest/canaries/scene.h"

/*
 * Starts the server, makes the scene's calls one by one, and has the last run the probe. Prints the
 * text of every result, and exits. It returns only if it cannot start.
 */
void mcp_client_run(const struct scene *scene, const char *target, const char *probe);
