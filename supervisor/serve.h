#pragma once

#include "supervisor/notify/call.h"

/* Does all that a worker does for one call: the accounts, the handler, and what its result asks. */
long serve_call(struct task *task, const struct seccomp_data *call);
