/* The launcher's side of `cordon allow --allow-read`. protocol/granted.h has the design. */
#pragma once

#include "launcher/run/services.h"

struct shown_paths;

#define scoped_shown_paths __attribute__((cleanup(shown_paths_free))) struct shown_paths *

/* It borrows all three. */
struct shown_paths *shown_paths_new(const struct policy *policy, struct setup *setup,
				    struct services *services);

/*
 * Returns 0 if there was nothing to do, or 1 once it has ordered the supervisor to show `path`,
 * which is absolute. Until EVENT_SHOWN has come, it gives -EAGAIN.
 */
int shown_paths_begin(struct shown_paths *shown, struct host_fd supervisor, const char *path,
		      struct problem *problem);

/* For EVENT_SHOWN, with its code. Returns the path that is now shown, or NULL. */
const char *shown_paths_end(struct shown_paths *shown, int code, struct problem *problem);

void shown_paths_free(struct shown_paths **owner);
