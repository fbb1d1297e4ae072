/* What a policy lacks, by the report of a run. A guest chose every path and name in that. */
#pragma once

#include <jansson.h>

#include "policy/resolve/resolve.h"
#include "policy/tool/write.h"

void learn_rules(const json_t *report, const struct policy *policy,
		 const struct resolved_policy *resolved, struct additions *out);
