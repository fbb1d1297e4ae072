/* What still stands if hostile bytes take over the egress process. */
#pragma once

#include <stdbool.h>

/* Which sockets the policy can ever need. */
struct egress_needs {
	bool internet;
	bool host_sockets;
};

/*
 * Afterwards the process has no capabilities, cannot open a file, start or signal a process, or
 * listen, and can make only the sockets that it needs.
 */
int egress_confine(struct egress_needs needs);
