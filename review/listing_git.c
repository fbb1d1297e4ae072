/* The part of each listing that tells what arrives in commits and in the index. */
#include <string.h>

#include "base/escape.h"
#include "base/glob.h"
#include "review/host_moves.h"
#include "review/listing.h"
#include "review/patch.h"
#include "state/review_client.h"

enum {
	MOST_NAMED = 5,
	SHORT_ID = 7,
};

static bool is_news(const struct git_change *change)
{
	return change->chosen && !change->repeats;
}

static bool is_repeat(const struct git_change *change)
{
	return change->chosen && change->repeats;
}

static bool is_excluded(const struct git_change *change)
{
	return change->excluded;
}

static size_t count_changes(const struct git_source *source,
			    bool (*counts)(const struct git_change *))
{
	size_t count = 0;

	for_each_change(change, source)
		count += counts(change);
	return count;
}

bool listing_has_source(const struct git_source *source)
{
	return count_changes(source, is_news) > 0 ||
	       (source->chosen && (source->kind != SOURCE_INDEX || source->count > 0));
}

static void tally_change(struct tally *tally, const struct git_change *change)
{
	char status = git_change_status(change);

	tally->total++;
	tally->added += status == 'A';
	tally->deleted += status == 'D';
	tally->modified += status != 'A' && status != 'D';
}

void listing_add_git(struct listing *listing, const struct git_plan *git)
{
	__attribute__((cleanup(id_map_free))) struct id_map listed = {
		.seed = listing->review->merged.layer->seed};

	listing->git = git;
	listing->tally.risky += git->incoming.risk_count;
	for (size_t i = 0; i < listing->count && git->incoming.count > 0; i++) {
		if (delta_is_listed(listing->shown[i]))
			text_set_add(&listed, listing->shown[i]->label);
	}
	for_each_source(source, &git->incoming) {
		for_each_change(change, source) {
			change->stands_for_path =
				is_news(change) && text_set_add(&listed, change->label);
			if (change->stands_for_path)
				tally_change(&listing->tally, change);
		}
	}
}

/* say() escapes for itself. */
static char *quoted(const struct output *output, const char *text)
{
	return output && *text ? quote_path("", text) : text_copy(text);
}

static char *short_value(const struct output *output, const char *value)
{
	if (refs_target(value))
		return quoted(output, refs_target(value));
	return value && objects_is_id(value) ? text_format("%.*s", SHORT_ID, value)
					     : text_copy("nothing");
}

static char *describe(const struct output *output, const struct git_source *source)
{
	static const char *const words[] = {
		[SOURCE_COMMIT] = "commit", [SOURCE_TAG] = "tag", [SOURCE_OBJECT] = "object"};
	scoped_free char *name = quoted(output, source->name);
	scoped_free char *value = short_value(output, source->value);
	scoped_free char *old_value = short_value(output, source->old_value);

	if (source->kind == SOURCE_INDEX)
		return text_format("staged in the %s", name);
	if (source->kind != SOURCE_REF)
		return text_format("%s %s on %s", words[source->kind], value, name);
	return source->old_value ? text_format("%s moves from %s to %s", name, old_value, value)
				 : text_format("%s is made at %s", name, value);
}

static char *heading(const struct output *output, const struct git_source *source)
{
	scoped_free char *text = describe(output, source);
	scoped_free char *place = quoted(output, source->git_dir->label);

	return text_equal(place, ".git") ? move_pointer(&text)
					 : text_format("in %s, %s", place, text);
}

/* Such as "a, b and 3 more", or NULL for none. */
static char *name_some(const struct output *output, const struct git_source *source,
		       bool (*counts)(const struct git_change *))
{
	char *text = NULL;
	size_t count = 0;

	for_each_change(change, source) {
		if (!counts(change) || count++ >= MOST_NAMED)
			continue;

		scoped_free char *name = quoted(output, change->label);

		text_replace(&text, text ? text_format("%s, %s", text, name) : text_copy(name));
	}
	if (count > MOST_NAMED)
		text_replace(&text, text_format("%s and %zu more", text, count - MOST_NAMED));
	return text;
}

static void mark(struct output *output, const char *word, const char *label, const char *reason)
{
	scoped_free char *name = quoted(output, label);

	listing_remark(output, TINT_WARNING, text_format("%s: %s: %s", word, name, reason));
}

static void mark_change(struct output *output, const struct git_change *change)
{
	if (is_news(change) && change->risk)
		mark(output, "risky", change->label, change->risk);
}

void listing_remark_on_git(const struct listing *listing, struct output *output)
{
	const struct incoming *incoming = &listing->git->incoming;
	scoped_globs excludes = globs_of_options(&incoming->choice->excludes);

	for (size_t i = 0; i < incoming->risk_count; i++) {
		const struct git_risk *risk = &incoming->risks[i];

		if (risk->is_gap && !globs_cover(&excludes, risk->label, true))
			mark(output, "risky", risk->label, risk->reason);
	}
	for_each_delta(delta, listing->review) {
		if (delta->repository == delta && delta->refusal && !delta_is_listed(delta))
			mark(output, "cannot be applied", delta->label, delta->refusal);
	}
	if (host_has_moved_on(listing->review))
		listing_remark(output, TINT_NOTE, review_advise_on_sync(listing->review->sandbox));
	for (size_t i = 0; i < listing->git->notes.count; i++) {
		const char *note = listing->git->notes.items[i];

		listing_remark(output, TINT_NOTE, output ? escape_text(note) : text_copy(note));
	}
}

static void print_message(struct output *output, const struct git_source *source)
{
	scoped_free char *message = escape_lines(source->message, strlen(source->message));
	char *rest = message;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (*line)
			output_print(output, TINT_NONE, "#     %s", line);
	}
}

static int print_source(const struct listing *listing, struct output *output,
			const struct git_source *source)
{
	scoped_free char *title = heading(output, source);
	scoped_free char *author = source->author ? escape_text(source->author) : NULL;
	scoped_free char *repeats = name_some(output, source, is_repeat);
	scoped_free char *excluded = name_some(output, source, is_excluded);
	int err = 0;

	output_print(output, TINT_NOTE, "# %s%s%s", title, author ? ", by " : "",
		     author ? author : "");
	if (source->message)
		print_message(output, source);
	if (repeats)
		output_print(output, TINT_NOTE, "#   as shown above: %s", repeats);
	if (excluded)
		output_print(output, TINT_WARNING, "#   excluded, and not shown: %s", excluded);
	for_each_change(change, source) {
		mark_change(output, change);
		if (err == 0 && is_news(change) && !ferror(output->stream))
			err = patch_print_git(listing->review, change, listing->all_text, output);
	}
	return err;
}

int listing_print_git_patch(const struct listing *listing, struct output *output)
{
	for_each_source(source, &listing->git->incoming) {
		int err = listing_has_source(source) ? print_source(listing, output, source) : 0;

		if (err < 0)
			return err;
	}
	return 0;
}

void listing_print_git_names(const struct listing *listing, struct output *output)
{
	for_each_source(source, &listing->git->incoming) {
		for_each_change(change, source) {
			scoped_free char *name =
				change->stands_for_path ? quote_path("", change->label) : NULL;

			if (name)
				output_print(output, TINT_NONE, "%c\t%s", git_change_status(change),
					     name);
		}
	}
}

void listing_remark_on_sources(const struct listing *listing, struct output *output)
{
	for_each_source(source, &listing->git->incoming) {
		scoped_free char *title = heading(output, source);
		scoped_free char *news = name_some(output, source, is_news);
		scoped_free char *excluded = name_some(output, source, is_excluded);

		if (news)
			listing_remark(output, TINT_NOTE, text_format("%s: %s", title, news));
		else if (source->kind == SOURCE_REF && source->chosen)
			listing_remark(output, TINT_NOTE, text_copy(title));
		if (excluded)
			listing_remark(
				output, TINT_WARNING,
				text_format("%s, excluded and not shown: %s", title, excluded));
		for_each_change(change, source)
			mark_change(output, change);
	}
}

char *listing_git_stat_name(const struct git_source *source, const struct git_change *change)
{
	scoped_free char *name = quote_path("", change->label);

	if (source->kind == SOURCE_INDEX)
		return text_format("%s (staged)", name);
	return source->value && objects_is_id(source->value)
		       ? text_format("%s (in %.*s)", name, SHORT_ID, source->value)
		       : text_format("%s (in HEAD)", name);
}
