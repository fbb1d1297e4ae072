/* `diff --json`. docs/review.md lists the fields. */
#include "cli/json.h"
#include "review/listing.h"

static const char *status_word(char status)
{
	switch (status) {
	case 'A':
		return "added";
	case 'D':
		return "deleted";
	case 'R':
		return "renamed";
	default:
		return "modified";
	}
}

static json_t *json_of_side(mode_t mode, uint64_t size)
{
	if (!mode)
		return json_null();

	scoped_free char *bits = text_format("%04o", carried_mode(mode) & ALLPERMS);
	const char *type = S_ISREG(mode)		 ? "file"
			   : S_ISDIR(mode)		 ? "directory"
			   : S_ISLNK(mode)		 ? "symlink"
			   : mode == GIT_FILEMODE_COMMIT ? "submodule"
							 : "special";

	return json_pack("{s:s, s:s, s:I}", "type", type, "mode", bits, "size",
			 (json_int_t)(S_ISDIR(mode) ? 0 : size));
}

json_t *json_of_delta(const struct delta *delta)
{
	const struct delta *source = delta_source(delta);

	return json_pack("{s:o, s:s, s:o, s:o, s:o, s:s?, s:s?, s:s?, s:b, s:b}", "path",
			 json_of_text(delta->label), "status", status_word(delta_status(delta)),
			 "from", json_of_text(source == delta ? NULL : source->label), "old",
			 json_of_side(source->base.mode, source->base.size), "new",
			 json_of_side(delta->guest.mode, delta->guest.size), "risky",
			 listed_risk(delta), "conflict", listed_conflict(delta), "refused",
			 listed_refusal(delta), "ignored", delta->ignored, "git",
			 delta_is_gits(delta));
}

static json_t *json_of_folded(const struct folded *folded)
{
	static const char *const kinds[] = {
		[FOLD_IGNORED] = "ignored", [FOLD_GIT] = "git", [FOLD_BOOKKEEPING] = "bookkeeping"};

	return json_pack("{s:s, s:o, s:I}", "kind", kinds[folded->kind], "path",
			 json_of_text(folded->place ? folded->place->label : NULL), "count",
			 (json_int_t)folded->count);
}

static json_t *json_of_change(const struct git_change *change)
{
	const struct git_version *before = &change->before;
	const struct git_version *after = &change->after;

	return must_have(json_pack("{s:o, s:s, s:n, s:o, s:o, s:s?, s:n, s:n, s:b, s:b}", "path",
				   json_of_text(change->label), "status",
				   status_word(git_change_status(change)), "from", "old",
				   json_of_side(before->mode, before->size), "new",
				   json_of_side(after->mode, after->size), "risky", change->risk,
				   "conflict", "refused", "ignored", false, "git", false));
}

static json_t *with_flag(json_t *object, const char *name, bool value)
{
	json_object_set_new(object, name, json_boolean(value));
	return object;
}

static json_t *json_of_source(const struct git_source *source)
{
	static const char *const kinds[] = {
		[SOURCE_COMMIT] = "commit", [SOURCE_TAG] = "tag",     [SOURCE_OBJECT] = "object",
		[SOURCE_REF] = "ref",	    [SOURCE_INDEX] = "index",
	};
	json_t *changes = must_have(json_array());

	for_each_change(change, source) {
		if (change->chosen)
			json_array_append_new(changes, with_flag(json_of_change(change), "repeats",
								 change->repeats));
	}
	return must_have(json_pack(
		"{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "kind", kinds[source->kind],
		"repository", json_of_text(source->git_dir->label), "name",
		json_of_text(source->name), "value", json_of_text(source->value), "old_value",
		json_of_text(source->old_value), "author", json_of_text(source->author), "message",
		json_of_text(source->message), "changes", changes));
}

static json_t *json_of_history(const struct incoming *incoming, json_t *changes)
{
	json_t *history = must_have(json_array());

	for_each_source(source, incoming) {
		if (listing_has_source(source))
			json_array_append_new(history, json_of_source(source));
		for_each_change(change, source) {
			if (change->stands_for_path)
				json_array_append_new(changes, with_flag(json_of_change(change),
									 "only_in_history", true));
		}
	}
	return history;
}

static json_t *json_of_gaps(const struct incoming *incoming)
{
	json_t *gaps = must_have(json_array());

	for (size_t i = 0; i < incoming->risk_count; i++) {
		const struct git_risk *risk = &incoming->risks[i];

		if (risk->is_gap)
			json_array_append_new(gaps, must_have(json_pack("{s:o, s:s}", "path",
									json_of_text(risk->label),
									"risky", risk->reason)));
	}
	return gaps;
}

static json_t *json_of_paths(const struct text_list *paths)
{
	json_t *list = must_have(json_array());

	for (size_t i = 0; i < paths->count; i++)
		json_array_append_new(list, json_of_text(paths->items[i]));
	return list;
}

static json_t *json_of_damage(const struct review *review)
{
	const struct damage *damage = &review->damage;
	json_t *held = damage_exists(damage) ? must_have(json_array()) : NULL;

	if (!held)
		return json_null();
	for_each_delta(delta, review) {
		if (delta->is_doubtful && delta_is_listed(delta))
			json_array_append_new(held, json_of_text(delta->label));
	}
	return json_pack("{s:b, s:b, s:b, s:o, s:o}", "journal", damage->losses.in_journal, "info",
			 damage->in_info, "rules", damage->in_rules, "lost",
			 json_of_paths(&damage->losses.files), "held_back", held);
}

void listing_print_json(const struct listing *listing)
{
	const struct sandbox *sandbox = listing->review->sandbox;
	json_t *changes = must_have(json_array());
	json_t *folded = must_have(json_array());

	for (size_t i = 0; i < listing->count; i++) {
		if (delta_is_listed(listing->shown[i]))
			json_array_append_new(changes, must_have(json_of_delta(listing->shown[i])));
	}
	for (size_t i = 0; i < listing->folded_count; i++)
		json_array_append_new(folded, must_have(json_of_folded(&listing->folded[i])));

	json_t *history = json_of_history(&listing->git->incoming, changes);

	json_print(json_pack("{s:i, s:s, s:s*, s:o, s:b, s:o, s:o, s:o, s:o, s:I, s:o, s:o, s:o}",
			     "version", 1, "sandbox", sandbox->name, "since",
			     listing->review->since, "target", json_of_text(sandbox->info.target),
			     "running", sandbox->running, "changes", changes, "history", history,
			     "unshown", json_of_gaps(&listing->git->incoming), "folded", folded,
			     "special", (json_int_t)listing->review->specials, "outside",
			     json_of_paths(&listing->review->outside.files), "removed_outside",
			     json_of_paths(&listing->review->outside.removed), "damage",
			     json_of_damage(listing->review)));
}
