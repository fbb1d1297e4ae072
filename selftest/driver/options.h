#pragma once

#include <stdbool.h>

#include "selftest/common/registry.h"

struct options {
	const char *cordon;
	const char *against; /* NULL tests cordon */
	const char *only;    /* names and classes, with commas between; NULL for all */
	const char *profile; /* for cordon's --syscalls, or NULL */
	bool root;	     /* cordon gets --root */
	bool no_cache;	     /* and --no-cache */
	bool json;
	bool list;
	bool help;
};

/* Returns false, having said why, if the arguments are wrong. */
bool options_parse(int argc, char **argv, struct options *out);

bool options_select(const struct options *options, const struct probe *probe);

void options_print_help(void);
