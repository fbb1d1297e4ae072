/* The value of one of the host's refs, which `git gc` may move to packed-refs at any time. */
#pragma once

#include "base/walker.h"
#include "protocol/apply_plan.h"

/* Each takes a step that has a `git_dir`. It returns "" for none, and the caller frees that. */
char *ref_value(struct walker *walker, const struct step *step);
char *ref_packed_value(struct walker *walker, const struct step *step);

/* The text of that directory's packed-refs, which the caller frees, or NULL. */
char *ref_read_packed(struct walker *walker, const char *git_dir);
/* Cuts the ref's lines out of such a text. */
void ref_cut_packed(char *text, const char *name);
