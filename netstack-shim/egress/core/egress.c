#include "netstack-shim/egress/core/egress.h"

#include "netstack-shim/egress/core/report.h"

bool egress_admit(struct egress *egress)
{
	if (egress->connections == egress->most_connections) {
		report_notice(
			egress,
			"refusing connections while %zu are open to the outside; the limit is "
			"half of `ulimit -Hn`, and at most %d",
			egress->most_connections, MOST_CONNECTIONS);
		return false;
	}
	egress->connections++;
	return true;
}

void egress_release(struct egress *egress)
{
	egress->connections--;
}
