/*
 * Hashes programs, for the exec rules and the audit log. A file that a guest could change is first
 * copied to a sealed memfd, and that copy is what is hashed and what runs. The launcher does the
 * hashing, which keeps OpenSSL out of this process.
 */
#pragma once

#include "supervisor/guest/task.h"

struct vetted {
	char path[PATH_MAX];
	struct sha256 digest;
	bool of_host; /* else it has been frozen */
	bool is_linker;
};

int vetting_create(struct sandbox *sandbox);

/* These two may replace `*file`, and give -EACCES if the rules refuse it. They do nothing unless
 * there is a `sandbox.vetting`. */
int vetting_check_program(struct task *task, struct host_fd *file, struct vetted *out);
/* After any open: what a dynamic linker that was started by name opens first is its program. */
int vetting_on_open(struct task *task, struct host_fd *file);

/* Tells the audit log that the task now runs this. `script` may be NULL. */
void vetting_announce(struct task *task, const struct vetted *program, const struct vetted *script);
