/* `learn --from`: what the runs of audit logs did, as the entries of a policy. */
#pragma once

#include "policy/tool/write.h"

/*
 * `given` has `learn`'s own options, and loses its @public. `file` is where the policy will be
 * stored, or NULL.
 */
int learn_logs(const struct text_list *logs, struct policy *given, const char *file,
	       struct additions *out, struct problem *problem);
