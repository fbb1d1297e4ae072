/* What a policy comes to on this host: what is shown where, and the guest's environment. */
#pragma once

#include "policy/layout/layout.h"
#include "state/state.h"

struct resolved_policy {
	struct state state;
	struct layout layout;
	struct text_list environment;
	struct host_fd image;		  /* of --image, to show it as in use */
	struct image_owner *image_owners; /* with --root */
	size_t image_owner_count;
	char *image_id;		     /* or NULL */
	char *image_digest;	     /* or NULL */
	char *image_key_fingerprint; /* of the key that signed the image; or NULL */
};

#define RESOLVED_POLICY_NONE ((struct resolved_policy){.state = STATE_NONE, .image = HOST_FD_NONE})
#define scoped_resolved_policy \
	__attribute__((cleanup(resolved_policy_close))) struct resolved_policy

/* Adds to `policy` what its named sandbox remembers. */
int policy_recall(struct resolved_policy *resolved, struct policy *policy, struct problem *problem);

/* Decides the layout and the environment, and makes no sandbox. */
int policy_resolve(struct resolved_policy *resolved, const struct policy *policy,
		   struct problem *problem);

void resolved_policy_close(struct resolved_policy *resolved);
