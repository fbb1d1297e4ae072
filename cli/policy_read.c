#include "cli/policy_read.h"

int policy_read(char **argv, const struct setting *table, void *model, struct arguments *out,
		struct problem *problem)
{
	int err = options_parse(argv, table, model, out, problem);

	return err < 0 || out->help ? err : policy_check(model, problem);
}
