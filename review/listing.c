#include "review/listing.h"

#include <string.h>

#include "base/escape.h"
#include "base/glob.h"
#include "cli/say.h"
#include "review/doubt.h"
#include "review/index.h"
#include "review/patch.h"

enum {
	WIDEST_NAME = 60,
	WIDEST_BAR = 30,
};

static const struct delta *place_of(const struct delta *delta, enum fold kind)
{
	if (kind == FOLD_BOOKKEEPING)
		return delta->bookkeeping;
	while (delta->parent && (kind == FOLD_GIT ? delta->parent->role : delta->parent->ignored))
		delta = delta->parent;
	return S_ISDIR(delta->host.mode) || S_ISDIR(delta->guest.mode) ? delta : NULL;
}

static struct folded *find_folded(struct listing *listing, enum fold kind,
				  const struct delta *place)
{
	for (size_t i = 0; i < listing->folded_count; i++) {
		if (listing->folded[i].kind == kind && listing->folded[i].place == place)
			return &listing->folded[i];
	}
	return NULL;
}

static void fold_in(struct listing *listing, const struct delta *delta, enum fold kind)
{
	const struct delta *place = place_of(delta, kind);
	struct folded *folded = find_folded(listing, kind, place);

	if (!folded && listing->folded_count >= MOST_FOLDED_PLACES) {
		place = NULL;
		folded = find_folded(listing, kind, NULL);
	}
	if (!folded) {
		folded = &listing->folded[listing->folded_count++];
		*folded = (struct folded){kind, place, 0};
	}
	folded->count++;
}

static bool is_wanted(const struct choice *choice, const struct globs *excludes,
		      const struct delta *delta)
{
	const struct delta *source = delta_source(delta);

	return (choice_names(choice, delta) || choice_names(choice, source)) &&
	       !globs_cover(excludes, delta->label, S_ISDIR(delta->guest.mode)) &&
	       !globs_cover(excludes, source->label, S_ISDIR(source->host.mode));
}

struct listing listing_make(struct review *review, const struct choice *choice,
			    const struct git_plan *git, bool unfold_all)
{
	scoped_globs excludes = globs_of_options(&choice->excludes);
	struct listing listing = {
		.review = review,
		.shown = must_have(calloc(review->count + 1, sizeof(const struct delta *))),
	};

	for_each_delta(delta, review) {
		bool is_listed = delta_is_listed(delta);
		enum fold kind = listed_fold(delta);

		if (!(is_listed || (delta_is_implied(delta) && delta->guest.mode)) ||
		    !is_wanted(choice, &excludes, delta))
			continue;
		if (unfold_all || (kind != FOLD_GIT && choice->include_ignored))
			kind = FOLD_NONE;
		if (is_listed)
			tally_add(&listing.tally, delta, kind);
		if (kind == FOLD_NONE)
			listing.shown[listing.count++] = delta;
		else if (is_listed)
			fold_in(&listing, delta, kind);
	}
	listing_add_git(&listing, git);
	return listing;
}

void listing_free(struct listing *listing)
{
	free(listing->shown);
}

/* `git status` rewrites the index to refresh what it caches, which is no change to anybody. */
static bool only_refreshes_index(struct review *review)
{
	const struct delta *index = NULL;

	for_each_delta(delta, review) {
		if (!delta->role || !delta_is_listed(delta))
			continue;
		if (index || delta->role != ROLE_INDEX || delta->risk)
			return false;
		index = delta;
	}
	if (!index || !S_ISREG(index->host.mode) || !S_ISREG(index->guest.mode))
		return false;

	const struct merged_file hosts = delta_host_side(index);

	return index_files_equivalent(&review->merged, index->parent, &hosts, &index->guest);
}

struct tally listing_tally(struct review *review)
{
	const struct choice everything = {0};
	bool is_refresh = only_refreshes_index(review);
	scoped_git_plan git = {0};

	if (!is_refresh)
		git_plan_preview(review, &everything, false, &git);

	scoped_listing listing = listing_make(review, &everything, &git, false);

	return is_refresh && listing.tally.total == 1 ? (struct tally){0} : listing.tally;
}

void listing_remark(struct output *output, enum tint tint, char *text)
{
	if (output)
		output_print(output, tint, "# %s", text);
	else
		say("%s", text);
	free(text);
}

/* say() escapes for itself. */
static char *name_for(const struct output *output, const struct delta *delta)
{
	return output ? listed_name(delta) : text_copy(delta->label);
}

static void remark_on_folded(struct output *output, const struct folded *folded)
{
	scoped_free char *name = folded->place ? name_for(output, folded->place) : NULL;
	scoped_free char *where = name ? text_format(" in %s", name) : text_copy("");

	if (folded->kind == FOLD_GIT)
		listing_remark(output, TINT_NOTE,
			       text_format("%zu of Git's own files%s (--all shows them)",
					   folded->count, where));
	else if (folded->kind == FOLD_BOOKKEEPING)
		listing_remark(output, TINT_NOTE,
			       text_format("%zu file%s of an agent's own bookkeeping%s, which "
					   "apply leaves out (--include-ignored shows %s)",
					   folded->count, plural(folded->count), where,
					   folded->count == 1 ? "it" : "them"));
	else
		listing_remark(
			output, TINT_NOTE,
			text_format(
				"%zu ignored file%s%s, which apply leaves out (--include-ignored)",
				folded->count, plural(folded->count), where));
}

static void remark_on_rest(const struct listing *listing, struct output *output)
{
	size_t specials = listing->review->specials;
	scoped_list outside = {0};

	doubt_describe(listing->review, &outside);
	outside_describe(listing->review, &outside);
	for (size_t i = 0; i < outside.count; i++)
		listing_remark(output, TINT_WARNING,
			       (output ? escape_text : text_copy)(outside.items[i]));
	for (size_t i = 0; i < listing->folded_count; i++)
		remark_on_folded(output, &listing->folded[i]);
	if (specials > 0)
		listing_remark(output, TINT_NOTE,
			       text_format("%zu FIFO%s or socket%s, which apply never makes",
					   specials, plural(specials), plural(specials)));
	listing_remark_on_git(listing, output);
}

static void mark(struct output *output, const struct delta *delta)
{
	const struct {
		const char *word;
		const char *reason;
	} marks[] = {
		{"risky", listed_risk(delta)},
		{"conflict", listed_conflict(delta)},
		{"cannot be applied", listed_refusal(delta)},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(marks); i++) {
		scoped_free char *name = marks[i].reason ? name_for(output, delta) : NULL;

		if (name)
			listing_remark(
				output, TINT_WARNING,
				text_format("%s: %s: %s", marks[i].word, name, marks[i].reason));
	}
}

int listing_print_patch(const struct listing *listing, struct output *output)
{
	int err = 0;

	remark_on_rest(listing, output);
	for (size_t i = 0; i < listing->count && err == 0 && !ferror(output->stream); i++) {
		mark(output, listing->shown[i]);
		err = patch_print(listing->review, listing->shown[i], listing->all_text, output);
	}
	return err < 0 ? err : listing_print_git_patch(listing, output);
}

void listing_print_remarks(const struct listing *listing, struct output *output)
{
	for (size_t i = 0; i < listing->count; i++)
		mark(output, listing->shown[i]);
	listing_remark_on_sources(listing, output);
	remark_on_rest(listing, output);
}

void listing_print_names(const struct listing *listing, struct output *output)
{
	for (size_t i = 0; i < listing->count; i++) {
		if (!delta_is_listed(listing->shown[i]))
			continue;

		scoped_free char *line = listed_status_line(listing->shown[i]);

		output_print(output, TINT_NONE, "%s", line);
	}
	listing_print_git_names(listing, output);
	fflush(output->stream);
	listing_print_remarks(listing, output->escapes ? output : NULL);
}

static char *name_in_stat(const struct delta *delta)
{
	scoped_free char *name = listed_name(delta);
	scoped_free char *old_name = listed_name(delta_source(delta));

	return delta_source(delta) == delta ? move_pointer(&name)
					    : text_format("%s => %s", old_name, name);
}

static void print_bar(struct output *output, enum tint tint, char sign, size_t count, size_t most)
{
	char bar[WIDEST_BAR + 1] = "";

	memset(bar, sign, most > WIDEST_BAR ? (count * WIDEST_BAR + most - 1) / most : count);
	output_tinted(output, tint, bar);
}

struct stat_line {
	char *name;
	struct line_counts counts;
};

struct stat_lines {
	struct stat_line *items;
	size_t count;
};

static void stat_lines_free(struct stat_lines *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		free(lines->items[i].name);
	free(lines->items);
}

/* Takes ownership of `name`. Returns the counts, to be filled in. */
static struct line_counts *add_stat_line(struct stat_lines *lines, char *name)
{
	lines->items =
		must_have(reallocarray(lines->items, lines->count + 1, sizeof(struct stat_line)));
	lines->items[lines->count] = (struct stat_line){0};
	lines->items[lines->count].name = name;
	return &lines->items[lines->count++].counts;
}

static int count_lines(const struct listing *listing, struct stat_lines *lines)
{
	int err = 0;

	for (size_t i = 0; i < listing->count && err == 0; i++) {
		const struct delta *delta = listing->shown[i];

		if (delta_is_listed(delta))
			err = patch_count(listing->review, delta, listing->all_text,
					  add_stat_line(lines, name_in_stat(delta)));
	}
	for_each_source(source, &listing->git->incoming) {
		for_each_change(change, source) {
			if (err == 0 && change->chosen && !change->repeats)
				err = patch_count_git(
					listing->review, change, listing->all_text,
					add_stat_line(lines,
						      listing_git_stat_name(source, change)));
		}
	}
	return err;
}

static void print_stat_line(struct output *output, const struct stat_line *line, int width,
			    size_t most)
{
	const struct line_counts *counts = &line->counts;

	fprintf(output->stream, " %-*s | ", width, line->name);
	if (counts->is_text)
		fprintf(output->stream, "%5zu ", counts->added + counts->removed);
	else
		fputs("  Bin", output->stream);
	print_bar(output, TINT_ADDED, '+', counts->added, most);
	print_bar(output, TINT_REMOVED, '-', counts->removed, most);
	fputc('\n', output->stream);
}

static void print_stat_lines(struct output *output, const struct stat_lines *lines)
{
	struct line_counts sum = {0};
	size_t width = 0;
	size_t most = 0;

	for (size_t i = 0; i < lines->count; i++) {
		const struct stat_line *line = &lines->items[i];

		sum.added += line->counts.added;
		sum.removed += line->counts.removed;
		if (strlen(line->name) > width && strlen(line->name) <= WIDEST_NAME)
			width = strlen(line->name);
		if (line->counts.added + line->counts.removed > most)
			most = line->counts.added + line->counts.removed;
	}
	for (size_t i = 0; i < lines->count; i++)
		print_stat_line(output, &lines->items[i], (int)width, most);
	if (lines->count > 0)
		output_print(output, TINT_NONE,
			     " %zu file%s changed, %zu insertion%s(+), %zu deletion%s(-)",
			     lines->count, plural(lines->count), sum.added, plural(sum.added),
			     sum.removed, plural(sum.removed));
}

int listing_print_stat(const struct listing *listing, struct output *output)
{
	__attribute__((cleanup(stat_lines_free))) struct stat_lines lines = {0};
	int err = count_lines(listing, &lines);

	if (err < 0)
		return err;
	print_stat_lines(output, &lines);
	for (size_t i = 0; i < listing->count; i++)
		mark(output, listing->shown[i]);
	listing_remark_on_sources(listing, output);
	remark_on_rest(listing, output);
	return 0;
}
