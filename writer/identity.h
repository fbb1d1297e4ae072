/* Whether a file is still what it was. */
#pragma once

#include "base/walker.h"
#include "protocol/apply_plan.h"

struct identity identity_of(const struct statx *status);
/* Zeroed if nothing is there. */
struct identity identity_at(struct path_at at);
/* Whether both are one file with one content. A further link or a new mode makes no difference. */
bool identity_holds(const struct identity *then, const struct identity *now);

/* A hash of a regular file's content, or of a link's text; 0 if it cannot be read. */
uint64_t fingerprint_at(struct path_at at);

/* Whether some process has this regular file open for writing, or mapped so. */
bool is_open_for_writing(struct path_at at);
