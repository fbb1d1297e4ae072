/* Everything that a policy needs made or decided before its sandbox can start. */
#pragma once

#include "policy/resolve/resolve.h"
#include "state/sandbox.h"
#include "syscalls/profile/profile.h"

struct setup {
	struct resolved_policy resolved;
	struct host_fd home; /* of --home, to show it as in use */
	struct sandbox sandbox;
	struct host_fd frozen;	 /* the layer below its journal, or none; see frozen_hold() */
	uint32_t *frozen_frames; /* see protocol/plan.h; or NULL */
	struct syscall_profile profile;
	char *profile_file; /* that it was read from, or NULL */
	bool is_audited;
	bool has_decoys;
	bool is_detached;
};

#define SETUP_NONE                                        \
	((struct setup){.resolved = RESOLVED_POLICY_NONE, \
			.home = HOST_FD_NONE,             \
			.sandbox = SANDBOX_NONE,          \
			.frozen = HOST_FD_NONE})
#define scoped_setup __attribute__((cleanup(setup_close))) struct setup

/* Recalls and resolves the policy. On success there is a sandbox directory, which the caller keeps
 * or removes. */
int setup_open(struct setup *setup, struct policy *policy, char *const *command,
	       struct problem *problem);

void setup_close(struct setup *setup);
