/*
 * Hashes programs, for the exec rules and the audit log. A file that a guest could change is first
 * copied to a sealed memfd, and that copy is what is hashed and what runs. The launcher does the
 * hashing, which keeps OpenSSL out of this process.
 */
#pragma once

#include "base/sha256.h"
#include "supervisor/guest/task.h"

struct hashed_program {
	char path[PATH_MAX];
	struct sha256 digest;
	bool of_host; /* else it has been frozen */
	bool is_linker;
};

/* Unless the plan has a channel for digests, nothing is hashed, and every program may run. */
void exec_rules_start(const struct sandbox_plan *sandbox_plan);

/* Gives -EACCES if the rules refuse the program. It may replace `*file` by its sealed copy. */
int exec_rules_check(struct task *task, struct host_fd *file, struct hashed_program *out);
/* Likewise, after any open: what a dynamic linker that was started by name opens first is its
 * program. */
int exec_rules_on_open(struct task *task, struct host_fd *file);

/* Tells the audit log that the task now runs this. `script` may be NULL. */
void exec_audit(struct task *task, const struct hashed_program *program,
		const struct hashed_program *script);
