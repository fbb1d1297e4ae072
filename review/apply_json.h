/* `apply --json`. docs/review.md lists the fields. */
#pragma once

#include <jansson.h>

#include "review/git_plan.h"

struct apply_report {
	bool is_stopped;
	bool is_dry_run;
	json_t *obstacles; /* an array, which printing takes over */
	size_t left_out;
	char *saved; /* the directory of saved copies, or NULL */
};

void apply_report_add_obstacle(struct apply_report *report, const char *kind, const char *label,
			       const char *reason);
void apply_report_print(struct apply_report *report, const struct review *review,
			const struct git_plan *git);
void apply_report_free(struct apply_report *report);
