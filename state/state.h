/* The state directory, which holds the sandboxes and is the operator's alone. */
#pragma once

#include "base/account.h"
#include "base/fd.h"
#include "base/problem.h"
#include "base/text.h"

#define STATE_KEPT "sandboxes"
/* Sandboxes of --rm runs. One that nobody has locked is a leftover. */
#define STATE_TRANSIENT "transient"
#define STATE_HOMES "homes"
/* What `apply --force` overwrote. */
#define STATE_SAVED "saved"
#define STATE_RESERVE "reserve"
#define STATE_PLACEHOLDER_KEY "placeholder-key"

struct state {
	struct host_fd directory;
	char *path; /* with links resolved */
	dev_t device;
	ino_t inode;
	bool is_fallback; /* in a temporary directory, which the system may clean */
	bool is_read_only;
};

#define STATE_NONE ((struct state){.directory = HOST_FD_NONE})
#define scoped_state __attribute__((cleanup(state_close))) struct state

/* Creates it if need be. */
int state_open(const struct account *account, struct state *out, struct problem *problem);
/* The same for a command that may only look, to which a read-only one is of use too. */
int state_open_to_look(const struct account *account, struct state *out, struct problem *problem);
void state_close(struct state *state);

/* Adds the names in one of its subdirectories, which may not exist yet. */
void state_list(const struct state *state, const char *subdirectory, struct text_list *names);
