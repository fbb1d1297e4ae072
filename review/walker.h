/* The host's files, as the journal remembers them. */
#pragma once

#include "base/walker.h"
#include "layer/record.h"

/* In the form in which the journal remembers a file. */
struct baseline baseline_of(const struct statx *status);
/* Whether both are one file with one content. A further link or a new mode makes no difference. */
bool baseline_same_content(const struct baseline *left, const struct baseline *right);
/* Whether nothing at all has happened to the file. `then` may be NULL, for no file. */
bool baseline_holds(const struct baseline *then, const struct baseline *now);
