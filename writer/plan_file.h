/*
 * A plan on disk. It lies in `apply/` in the sandbox's directory, under the name of the phase that
 * it has reached. cordon-review cannot write there, so a stored plan is believed.
 */
#pragma once

#include "base/fd.h"
#include "protocol/apply_plan.h"

#define APPLY_DIRECTORY "apply"

enum phase {
	PHASE_STAGING, /* only the stages are written, so it can still be called off */
	PHASE_REMOVING,
	PHASE_PLACING,
	PHASE_FINISHING,
	PHASE_RECALLING, /* from here on, the apply has been given up; see rollback.c */
	PHASE_RESTORING,
	PHASES,
};

/* `apply` is that directory. This replaces a plan that is in the first phase. */
int plan_store(const struct plan *plan, struct host_fd apply);
int plan_enter(struct host_fd apply, enum phase *phase, enum phase next);
/* -ENOENT means that there is none, -EPROTONOSUPPORT a newer format, and -EBADMSG damage. */
int plan_load(struct host_fd apply, struct plan *out, enum phase *phase);
