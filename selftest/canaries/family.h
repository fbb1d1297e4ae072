/* The processes below the caller. It must be a subreaper, so that none can leave the family. */
#pragma once

#include <sys/types.h>

#include "selftest/common/brief.h"
#include "selftest/common/util.h"

/* Signals every descendant, except those named `spared`, which may be NULL. */
void family_signal(int signal, const char *spared);

/* Kills and reaps every descendant. */
void family_end(void);

/* A living process of that name, or 0. A daemon may have started it, so it need not be ours. */
pid_t family_find_named(const char *name);

/* Adds up what `measure` says of each descendant. */
long family_sum(long (*measure)(const struct process_status *process, const struct brief *brief),
		const struct brief *brief);
