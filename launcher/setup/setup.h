/* Everything that a policy needs made or decided before its sandbox can start. */
#pragma once

#include "policy/layout.h"
#include "protocol/supervisor.h"
#include "state/sandbox.h"

struct setup {
	struct state state;
	struct layout layout;
	struct text_list environment;
	struct host_fd home;  /* of --home, to show it as in use */
	struct host_fd image; /* of --image, likewise */
	struct sandbox sandbox;
	bool is_audited;
	char *image_digest; /* of --image, and of the key that signed it; or NULL */
	char *image_key_fingerprint;
};

#define SETUP_NONE                             \
	((struct setup){.state = STATE_NONE,   \
			.home = HOST_FD_NONE,  \
			.image = HOST_FD_NONE, \
			.sandbox = SANDBOX_NONE})
#define scoped_setup __attribute__((cleanup(setup_close))) struct setup

/* Adds to `policy` what its named sandbox remembers. */
int setup_recall(struct setup *setup, struct policy *policy, struct problem *problem);

/* Decides the layout and the environment, and makes no sandbox. */
int setup_survey(struct setup *setup, const struct policy *policy, struct problem *problem);

/* Both, and more. On success there is a sandbox directory, which the caller keeps or removes. */
int setup_open(struct setup *setup, struct policy *policy, char *const *command,
	       struct problem *problem);

/* It borrows from `setup`. */
struct view setup_view(const struct setup *setup);

/* The plan borrows from `setup`. The caller adds the standard descriptors. */
struct sandbox_plan setup_plan(const struct setup *setup, const struct policy *policy,
			       char *const *argv);

void setup_close(struct setup *setup);
