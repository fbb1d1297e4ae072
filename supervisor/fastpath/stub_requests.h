/* Answers what the stub asks for. Under --no-cache it gets nothing. */
#pragma once

#include "supervisor/guest/memory.h"

/* While the loader's request is served. */
void stub_requests_plan(struct task *task, struct stub_plan *plan);

/* Serves CACHE_REQUEST, OPEN_AHEAD_REQUEST and LOCK_LEASE_REQUEST. */
long stub_requests_serve(struct task *task, int request, uint64_t argument);
