/* Does the work on a pack in a child, which Landlock lets write in one directory only. */
#pragma once

#include <jansson.h>

#include "base/fd.h"
#include "base/problem.h"

/* Returns its result, or NULL with the problem set. */
typedef json_t *confined_work(void *self, struct problem *problem);

/* `writable` may be none. Returns the result, or NULL once the reason has been printed. */
json_t *confined_run(struct host_fd writable, confined_work *work, void *self);
