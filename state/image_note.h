/*
 * Which image a sandbox's files were made on. A pack cannot bring its image, or name a path for it,
 * so the sandbox that it makes runs only once the operator has named the same one.
 */
#pragma once

#include "base/fd.h"
#include "base/problem.h"

/* Starts zeroed, which is no image, and owns its strings. */
struct image_note {
	char *id;     /* as in image_stamp.h; NULL for a root directory, which has none */
	char *option; /* of an unpacked sandbox that has not run yet: the --image that it had */
};

#define scoped_image_note __attribute__((cleanup(image_note_free))) struct image_note

int image_note_save(struct host_fd sandbox, const struct image_note *note);
void image_note_load(struct host_fd sandbox, struct image_note *out);
void image_note_free(struct image_note *note);

/* Refuses a run of the sandbox `name` on another system. `image` and its `id` may be NULL. */
int image_note_check(struct host_fd sandbox, const char *name, const char *image, const char *id,
		     struct problem *problem);
