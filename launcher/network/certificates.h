/* Certificates: those that the broker trusts, and its own, which programs inside are to trust. */
#pragma once

#include "launcher/setup/setup.h"
#include "protocol/egress.h"

/* Fills the plan's roots, which certificates_free() frees. */
int certificates_gather(struct egress_plan *plan, struct problem *problem);
void certificates_free(struct egress_plan *plan);

/* `written` is what the egress process had as EGRESS_TRUST_FD. Adds files and variables. */
int certificates_install(const struct egress_plan *plan, struct host_fd written,
			 struct setup *setup, struct problem *problem);
