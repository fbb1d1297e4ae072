/* The values of --only and --inject. */
#pragma once

#include "base/problem.h"
#include "base/text.h"
#include "protocol/trace_plan.h"

int trace_choose_calls(struct trace_plan *plan, const struct text_list *lists,
		       struct problem *problem);
int trace_choose_injections(struct trace_plan *plan, const struct text_list *requests,
			    struct problem *problem);
