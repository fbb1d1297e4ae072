/* The cause of a failed set-up, and its remedy. */
#pragma once

#include "base/problem.h"
#include "launcher/host/settings.h"
#include "protocol/supervisor.h"

/* What to do about errno `code` at `step`, on a host with these settings. */
const char *explain_remedy(enum setup_step step, int code, const struct host_settings *host);

/* The whole line, for this host. `object` is a path, or empty. */
void explain_setup(enum setup_step step, int code, const char *object, struct problem *problem);
