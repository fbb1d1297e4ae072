/* The random key from which the placeholders of secrets are derived. It is no credential. */
#pragma once

#include <stdint.h>

#include "state/state.h"

struct placeholder_key {
	uint8_t bytes[32];
};

/* Makes it on first use. */
int placeholder_key_read(const struct state *state, struct placeholder_key *out);
