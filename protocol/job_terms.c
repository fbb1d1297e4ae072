#include "protocol/job_terms.h"

void job_terms_encode(const struct job_terms *terms, struct wire_writer *out)
{
	wire_put_u64(out, terms->output_limit);
	wire_put_u8(out, terms->is_for_ci);
	wire_put_u8(out, terms->allows_clipboard);
	wire_put_u64(out, terms->linger);
}

struct job_terms job_terms_decode(struct wire_reader in)
{
	struct job_terms terms = {.output_limit = wire_get_u64(&in)};

	terms.is_for_ci = wire_get_u8(&in);
	terms.allows_clipboard = wire_get_u8(&in);
	terms.linger = wire_get_u64(&in);
	return terms;
}
