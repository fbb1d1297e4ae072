/* What the launcher tells `cordon exec` about its sandbox, in the tail of EVENT_READY. */
#pragma once

#include "base/wire.h"

struct job_terms {
	uint64_t output_limit; /* of --max-output, or 0 */
	bool is_for_ci;	       /* the output must not read as a CI runner's commands */
	bool allows_clipboard;
	uint64_t linger; /* milliseconds */
};

void job_terms_encode(const struct job_terms *terms, struct wire_writer *out);
struct job_terms job_terms_decode(struct wire_reader in);
