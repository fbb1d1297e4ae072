/* The entries that `learn --from` has gathered so far: each once, in order, and up to a cap. */
#pragma once

#include <jansson.h>

#include "policy/tool/write.h"

/* Starts zeroed. */
struct draft {
	json_t *keys; /* for each key, an object from each value to [remark, is_active] */
	size_t bytes;
	bool is_overfull; /* an entry was dropped, since no policy could hold it too */
};

/* Whether `cordon run` would take this value of that option. */
bool draft_value_is_valid(const char *key, const char *value);

/* Drops an invalid value, and comments out one that the log has masked or escaped. */
void draft_add(struct draft *draft, const char *key, const char *value, const char *remark,
	       bool is_active);
bool draft_has(const struct draft *draft, const char *key, const char *value);

/* Drops the entries that `other` lacks. */
void draft_intersect(struct draft *draft, const struct draft *other);

/* Adds the entries to `out`, except where `given` has that value, or one for an option that takes
 * only one. */
void draft_list(const struct draft *draft, const struct policy *given, struct additions *out);

void draft_free(struct draft *draft);
