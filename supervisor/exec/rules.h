/*
 * Holds programs to the exec rules. The launcher hashes and judges each one, which keeps OpenSSL
 * out of this process. Of a file that a guest could change, it first makes a sealed copy, and that
 * copy is what is hashed and what runs. Unless the plan has a channel for digests, nothing is
 * hashed, and every program may run.
 */
#pragma once

#include "protocol/digests.h"
#include "supervisor/guest/task.h"

struct hashed_program {
	char path[PATH_MAX];
	bool of_host; /* else a copy runs */
	struct digest_answer answer;
};

/* Gives -EACCES if the rules refuse the program. It may replace `*file` by its sealed copy. */
int exec_rules_check(struct task *task, struct host_fd *file, struct hashed_program *out);
/* For any open. What a dynamic linker that was started by name opens first is its program. */
int exec_rules_on_open(struct task *task, struct host_fd *file);
