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

/* A title in a long list of options. A table of these ends with a zeroed row. */
struct option_heading {
	const char *first; /* the name of the first option below it */
	const char *title;
};

/* Lists the options on standard output. `headings` may be NULL, and has the order of `table`. */
void options_print(const struct setting *table, const struct option_heading *headings);
