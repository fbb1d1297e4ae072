/*
 * The tools that remember the sandbox's files, and bring them back. A client has only the
 * checkpoints that it has made itself: an operator's may hold what the operator has removed since.
 */
#include <string.h>

#include "base/number.h"
#include "cli/name.h"
#include "mcp/tools/tool.h"

static char *list_labels(const struct text_list *labels)
{
	char *text = text_copy(labels->count > 0 ? labels->items[0] : "none");

	for (size_t i = 1; i < labels->count; i++)
		text_replace(&text, text_format("%s, %s", text, labels->items[i]));
	return text;
}

static json_t *refuse_unknown(const struct call *call)
{
	scoped_free char *known = list_labels(&call->checkpoints->labels);

	return result_failure("this session has no checkpoint '%.100s'; it has: %s",
			      call_text(call, "label", ""), known);
}

static json_t *refuse_another(const struct call *call)
{
	scoped_free char *known = list_labels(&call->checkpoints->labels);

	return result_failure(
		"a session can have %d checkpoints, and a rollback makes one too; delete "
		"one of: %s",
		MOST_CHECKPOINTS, known);
}

static json_t *start(struct call *call, const char *command, const char *option)
{
	struct decimal bytes = decimal(call->checkpoints->most_bytes);
	char *const argv[] = {"cordon",
			      (char *)command,
			      (char *)call->sandbox,
			      (char *)call_text(call, "label", ""),
			      "--json",
			      "--max-size",
			      bytes.text,
			      (char *)option,
			      NULL};

	return result_of_start(child_start(&call->child, argv, (struct wire_reader){0}));
}

static json_t *begin_checkpoint(struct call *call)
{
	const struct text_list *labels = &call->checkpoints->labels;
	const char *label = call_text(call, "label", "");
	const bool is_known = text_list_has(labels, label);

	if (!name_is_valid(label))
		return result_failure("'%.100s' is not a label; use " NAME_RULE, label);
	if (call_flag(call, "delete"))
		return is_known ? start(call, "checkpoint", "--delete") : refuse_unknown(call);
	if (!is_known && labels->count >= MOST_CHECKPOINTS)
		return refuse_another(call);
	return start(call, "checkpoint", is_known ? "--force" : NULL);
}

/* Makes `label`, which may be NULL, the latest, and drops `former` from wherever it was. */
static void note_label(struct text_list *labels, const char *former, const char *label)
{
	struct text_list kept = {0};

	for (size_t i = 0; i < labels->count; i++)
		if (!text_equal(labels->items[i], former))
			text_list_add(&kept, text_copy(labels->items[i]));
	if (label)
		text_list_add(&kept, text_copy(label));
	text_list_free(labels);
	*labels = kept;
}

static json_t *json_of_labels(const struct text_list *labels)
{
	json_t *array = json_array();

	for (size_t i = 0; i < labels->count; i++)
		json_array_append_new(array, json_string(labels->items[i]));
	return array;
}

static json_t *result_of_checkpoint(struct call *call)
{
	struct text_list *labels = &call->checkpoints->labels;
	const char *label = call_text(call, "label", "");
	const bool deletes = call_flag(call, "delete");

	if (call->child.pid)
		return NULL;
	if (call->child.status != 0)
		return result_of(capture_take(&call->child.errors), true);
	note_label(labels, label, deletes ? NULL : label);

	scoped_free char *known = list_labels(labels);

	return result_add_fields(result_of(text_format("%s checkpoint %s; this session has: %s",
						       deletes ? "deleted" : "made", label, known),
					   false),
				 json_pack("{s:o}", "checkpoints", json_of_labels(labels)));
}

const struct tool checkpoint_tool = {
	.name = "checkpoint",
	.title = "Remember the files",
	.description =
		"Remembers all of the sandbox's files under a label, so that rollback can bring "
		"them back. Use it before a risky change. Using a label again replaces its "
		"checkpoint.",
	.kind = TOOL_CHANGES,
	.arguments =
		(const struct field[]){
			{"label", FIELD_TEXT, true,
			 .description = "Up to 64 letters, digits, '-' and '_'."},
			{"delete", FIELD_BOOLEAN, .description = "Remove that checkpoint instead."},
			{0}},
	.results =
		(const struct field[]){{"checkpoints", FIELD_WORDS, true,
					.description = "This session's labels, the oldest first."},
				       {0}},
	.begin = begin_checkpoint,
	.result = result_of_checkpoint,
};

static json_t *begin_rollback(struct call *call)
{
	const struct text_list *labels = &call->checkpoints->labels;

	if (!text_list_has(labels, call_text(call, "label", "")))
		return refuse_unknown(call);
	return labels->count < MOST_CHECKPOINTS ? start(call, "rollback", NULL)
						: refuse_another(call);
}

static json_t *result_of_rollback(struct call *call)
{
	struct text_list *labels = &call->checkpoints->labels;

	if (call->child.pid)
		return NULL;

	scoped_free char *output = capture_take(&call->child.output);
	json_auto_t *answer = json_loads(output, 0, NULL);
	const char *saved = json_string_value(json_object_get(answer, "saved_as"));

	if (call->child.status != 0 || !saved)
		return result_of(capture_take(&call->child.errors), true);
	note_label(labels, saved, saved);
	return result_add_fields(
		result_of(text_format("the files are back at checkpoint %s; the state that they "
				      "left is checkpoint %s",
				      call_text(call, "label", ""), saved),
			  false),
		json_pack("{s:s, s:o}", "saved_as", saved, "checkpoints", json_of_labels(labels)));
}

const struct tool rollback_tool = {
	.name = "rollback",
	.title = "Bring the files back",
	.description =
		"Returns all of the sandbox's files to a checkpoint of this session. The state "
		"that "
		"it leaves becomes a checkpoint too. Background commands go on running with the "
		"files that they had open, so restart them.",
	.kind = TOOL_CHANGES,
	.arguments =
		(const struct field[]){
			{"label", FIELD_TEXT, true, .description = "The checkpoint."}, {0}},
	.results =
		(const struct field[]){{"saved_as", FIELD_TEXT, true,
					.description = "The checkpoint of the state that it left."},
				       {"checkpoints", FIELD_WORDS, true,
					.description = "This session's labels, the oldest first."},
				       {0}},
	.begin = begin_rollback,
	.result = result_of_rollback,
};
