/* The answer of cordon-policy to POLICY_VALUES_OF: every value in the files, in their order. */
#pragma once

#include "base/wire.h"

struct policy_value {
	const char *place; /* FILE:LINE */
	const char *key;   /* the name of an option */
	const char *text;
};

void policy_value_put(struct wire_writer *out, const struct policy_value *value);

/* The strings point into the reader's buffer. They are empty once the reader has failed. */
struct policy_value policy_value_get(struct wire_reader *in);
