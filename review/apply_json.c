#include "review/apply_json.h"

#include "cli/json.h"
#include "review/listing.h"

void apply_report_add_obstacle(struct apply_report *report, const char *kind, const char *label,
			       const char *reason)
{
	if (!report->obstacles)
		report->obstacles = json_array();
	json_array_append_new(report->obstacles,
			      json_pack("{s:s, s:o, s:o}", "kind", kind, "path",
					json_of_text(label), "reason", json_of_text(reason)));
}

static json_t *json_of_changes(const struct review *review)
{
	json_t *changes = json_array();

	for_each_delta(delta, review) {
		if (delta->fate == FATE_APPLY && delta_is_listed(delta) &&
		    listed_fold(delta) != FOLD_GIT)
			json_array_append_new(changes, json_of_delta(delta));
	}
	return changes;
}

static json_t *json_of_refs(const struct git_plan *git)
{
	json_t *refs = json_array();

	for (size_t i = 0; i < git->count; i++) {
		const struct ref_update *update = &git->updates[i];

		json_array_append_new(refs, json_pack("{s:o, s:o, s:o, s:o}", "repository",
						      json_of_text(update->repository->label),
						      "name", json_of_text(update->name), "value",
						      json_of_text(update->value), "old_value",
						      json_of_text(update->before)));
	}
	return refs;
}

void apply_report_print(struct apply_report *report, const struct review *review,
			const struct git_plan *git)
{
	const struct sandbox *sandbox = review->sandbox;
	json_t *notes = json_array();

	for (size_t i = 0; i < git->notes.count; i++)
		json_array_append_new(notes, json_of_text(git->notes.items[i]));
	json_print(json_pack(
		"{s:i, s:o, s:o, s:b, s:b, s:o, s:o, s:o, s:I, s:o, s:o, s:b}", "version", 1,
		"sandbox", json_of_identifier(sandbox->name), "target",
		json_of_identifier(sandbox->info.target), "applied",
		!report->is_stopped && !report->is_dry_run, "dry_run", report->is_dry_run,
		"changes", json_of_changes(review), "refs", json_of_refs(git), "obstacles",
		report->obstacles ? move_pointer(&report->obstacles) : json_array(), "left_out",
		(json_int_t)report->left_out, "notes", notes, "saved",
		json_of_identifier(report->saved), "damaged", damage_exists(&review->damage)));
}

void apply_report_free(struct apply_report *report)
{
	json_decref(report->obstacles);
	free(report->saved);
}
