/* `diff --json`. docs/review.md lists the fields. */
#include "cli/json.h"
#include "review/listing.h"

static const char *status_word(const struct delta *delta)
{
	switch (delta_status(delta)) {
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
	const char *type = S_ISREG(mode)   ? "file"
			   : S_ISDIR(mode) ? "directory"
			   : S_ISLNK(mode) ? "symlink"
					   : "special";

	return json_pack("{s:s, s:s, s:I}", "type", type, "mode", bits, "size",
			 (json_int_t)(S_ISDIR(mode) ? 0 : size));
}

static json_t *json_of_delta(const struct delta *delta)
{
	const struct delta *source = delta_source(delta);

	return json_pack("{s:o, s:s, s:o, s:o, s:o, s:s?, s:s?, s:s?, s:b, s:b}", "path",
			 json_of_text(delta->label), "status", status_word(delta), "from",
			 json_of_text(source == delta ? NULL : source->label), "old",
			 json_of_side(source->host.mode, source->host.size), "new",
			 json_of_side(delta->guest.mode, delta->guest.size), "risky",
			 listed_risk(delta), "conflict", listed_conflict(delta), "refused",
			 listed_refusal(delta), "ignored", delta->ignored, "git",
			 delta_is_gits(delta));
}

static json_t *json_of_folded(const struct folded *folded)
{
	return json_pack("{s:s, s:o, s:I}", "kind", folded->kind == FOLD_GIT ? "git" : "ignored",
			 "path", json_of_text(folded->place ? folded->place->label : NULL), "count",
			 (json_int_t)folded->count);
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
	json_print(json_pack("{s:i, s:s, s:o, s:b, s:o, s:o, s:I}", "version", 1, "sandbox",
			     sandbox->name, "target", json_of_text(sandbox->info.target), "running",
			     sandbox->running, "changes", changes, "folded", folded, "special",
			     (json_int_t)listing->review->specials));
}
