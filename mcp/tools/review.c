/* The tools that show what the operator will see. */
#include "mcp/tools/tool.h"

static json_t *begin_diff(struct call *call)
{
	const char *label = call_text(call, "since", NULL);
	scoped_free char *since = label ? text_format("--since=%s", label) : NULL;
	char *const names = call_flag(call, "names_only") ? "--name-status" : NULL;
	char *const argv[] = {
		"cordon", "diff", (char *)call->sandbox, since ?: names, since ? names : NULL,
		NULL};

	if (label && !text_list_has(&call->checkpoints->labels, label))
		return result_failure("this session has no checkpoint '%.100s'", label);
	return result_of_start(child_start(&call->child, argv, (struct wire_reader){0}));
}

static json_t *result_of_diff(struct call *call)
{
	if (call->child.pid)
		return NULL;

	/* A list of names has its marks, and what it cannot show, on standard error. */
	scoped_free char *output = capture_take(&call->child.output);
	scoped_free char *remarks = capture_take(&call->child.errors);

	if (call->child.status != 0)
		return result_of(move_pointer(&remarks), true);
	return result_of(*output || *remarks ? text_format("%s%s", output, remarks)
					     : text_copy("no changes"),
			 false);
}

const struct tool diff_tool = {
	.name = "diff",
	.title = "Show the changes",
	.description = "Shows how the sandbox's project differs from the real one.",
	.kind = TOOL_READS,
	.arguments =
		(const struct field[]){{"names_only", FIELD_BOOLEAN,
					.description = "List the changed files, and no patch."},
				       {"since", FIELD_TEXT,
					.description = "Compare with this checkpoint instead."},
				       {0}},
	.begin = begin_diff,
	.result = result_of_diff,
};

static json_t *begin_denials(struct call *call)
{
	job_ask_for_denials(&call->job, call->sandbox);
	return NULL;
}

static json_t *result_of_denials(struct call *call)
{
	if (call->job.phase != JOB_ENDED)
		return NULL;
	return call->job.failure ? result_failure("%s", call->job.failure)
				 : result_of(capture_take(&call->job.output), false);
}

const struct tool denials_tool = {
	.name = "denials",
	.title = "List the denials",
	.description = "Lists what the sandbox has refused, with the option by which the operator "
		       "could allow it.",
	.kind = TOOL_READS,
	.arguments = (const struct field[]){{0}},
	.begin = begin_denials,
	.result = result_of_denials,
};
