/* The values of --only, --inject and --string-limit. */
#pragma once

#include "base/problem.h"
#include "base/text.h"
#include "protocol/trace_plan.h"
#include "trace/render.h"

int trace_choose_calls(struct trace_plan *plan, const struct text_list *lists,
		       struct problem *problem);
/* `limit` is NULL if the option was not given. */
int trace_choose_lengths(struct trace_plan *plan, struct render_context *context, const char *limit,
			 struct problem *problem);
int trace_choose_injections(struct trace_plan *plan, const struct text_list *requests,
			    struct problem *problem);
