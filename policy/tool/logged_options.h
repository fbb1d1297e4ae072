/* The options of a log's runs that no event accounts for, such as what they could read. */
#pragma once

#include "policy/tool/draft.h"

/* The caller sets `file` and `draft`, and zeroes the rest. */
struct logged_options {
	const char *file;    /* where the policy will be stored, or NULL */
	struct draft *draft; /* gets what any run was granted */

	size_t runs;
	struct draft common;	   /* what every run had */
	struct draft programs;	   /* of --allow-exec */
	bool has_run_any_program;  /* some run had no --allow-exec */
	struct text_list left_out; /* the names of options that the log cannot give back */
};

void logged_options_add_run(struct logged_options *options, const json_t *start);

/* Adds what depends on all runs to `out`, and says what is left out. */
void logged_options_list(const struct logged_options *options, const struct policy *given,
			 struct additions *out);

void logged_options_free(struct logged_options *options);
