/* Command-line options, read into a struct by a table of settings. */
#pragma once

#include <stdbool.h>

#include "base/text.h"
#include "cli/setting.h"

struct arguments {
	char **operands; /* what follows the options */
	bool help;
};

/*
 * `argv[0]` is the name of the cordon command. Options end at `--` or at the first operand. After
 * a wrong one the rest are still read, so that --report and --log can record the failure.
 */
int options_parse(char **argv, const struct setting *table, void *model, struct arguments *out,
		  struct problem *problem);

/* As options_parse(), but options may also follow operands, up to `--`. */
int options_parse_mixed(char **argv, const struct setting *table, void *model,
			struct text_list *operands, bool *help, struct problem *problem);

/* Lists the options on standard output. */
void options_print(const struct setting *table);
