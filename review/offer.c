#include "review/offer.h"

#include <string.h>

#include "base/sha256.h"
#include "review/checkout.h"
#include "review/tally.h"

enum {
	LARGEST_OFFERED = 32 << 20
};

static struct bytes bytes_of(const struct offer_side *side)
{
	return (struct bytes){side->content, side->content ? side->size : 0};
}

static bool has_content(mode_t mode)
{
	return S_ISREG(mode) || S_ISLNK(mode);
}

static bool is_unshown(const struct offer_side *side)
{
	return has_content(side->mode) && !side->content;
}

static int load_side(struct review *review, const struct merged_file *file, const char *label,
		     struct offer_side *out)
{
	*out = (struct offer_side){label, carried_mode(file->mode), NULL, file->size};
	if (!has_content(file->mode) || file->withheld || file->size > LARGEST_OFFERED)
		return 0;

	const ssize_t size = merged_read(&review->merged, file, LARGEST_OFFERED, &out->content);

	if (size >= 0)
		out->size = (uint64_t)size;
	else if (size != -EACCES && size != -EFBIG && !is_missing(size))
		return review_fail(review, (int)size, "read", label);
	return 0;
}

/* A guest must be unable to make other content with the same fingerprint. */
static void describe_side(struct wire_writer *out, const struct offer_side *side,
			  struct timespec mtime)
{
	const struct bytes content = bytes_of(side);
	const struct full_id id =
		full_id_of_object(sizeof(struct sha256), "blob", content.data, content.size);

	wire_put_string(out, side->label);
	wire_put_u32(out, side->mode);
	wire_put_raw(out, &id, sizeof(id));
	if (is_unshown(side))
		wire_print(out, "%ju %jd.%ld", (uintmax_t)side->size, (intmax_t)mtime.tv_sec,
			   mtime.tv_nsec);
}

int offer_load(struct review *review, const struct delta *delta, struct offer *out)
{
	const struct delta *source = delta_source(delta);
	scoped_writer both = {0};

	*out = (struct offer){.delta = delta};

	int err = load_side(review, &source->base, source->label, &out->before);

	if (err == 0)
		err = load_side(review, &delta->guest, delta->label, &out->after);
	if (err < 0)
		return err;
	describe_side(&both, &out->before, source->base.mtime);
	describe_side(&both, &out->after, delta->guest.mtime);
	out->fingerprint = full_id_of_object(sizeof(struct sha256), "blob", both.data, both.size);
	return both.failed ? -ENOMEM : 0;
}

void offer_free(struct offer *offer)
{
	hunks_free(&offer->hunks);
	git_patch_free(offer->patch);
	free(offer->before.content);
	free(offer->after.content);
}

static bool is_rename(const struct offer *offer)
{
	return !text_equal(offer->before.label, offer->after.label);
}

static bool changes_mode(const struct offer *offer)
{
	return offer->before.mode && offer->after.mode && offer->before.mode != offer->after.mode;
}

static bool is_binary(const struct offer *offer)
{
	return git_patch_get_delta(offer->patch)->flags & GIT_DIFF_FLAG_BINARY;
}

/* A part of a hard link would part it from its other names, and a git directory's files are judged
 * whole. */
static bool is_divisible(const struct offer *offer)
{
	const struct delta *delta = offer->delta;

	return S_ISREG(offer->after.mode) && (S_ISREG(offer->before.mode) || !offer->before.mode) &&
	       !is_unshown(&offer->before) && !is_unshown(&offer->after) && !delta->role &&
	       !(delta->guest.node && delta->guest.node->names > 1);
}

static void add_plain(struct offer *offer, enum hunk_kind kind)
{
	if (!vector_push(&offer->hunks, (struct hunk){.kind = kind}))
		must_have(NULL);
}

static enum hunk_kind kind_as_a_whole(const struct offer *offer)
{
	if (!offer->before.mode)
		return HUNK_ADDITION;
	if (!offer->after.mode)
		return HUNK_DELETION;
	if (is_rename(offer))
		return HUNK_RENAME;
	return S_ISDIR(offer->before.mode) && S_ISDIR(offer->after.mode) ? HUNK_MODE : HUNK_WHOLE;
}

int offer_find_hunks(struct review *review, struct offer *offer)
{
	const struct bytes before = bytes_of(&offer->before);
	const struct bytes after = bytes_of(&offer->after);
	git_diff_options options;

	git_library_start();
	git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
	options.flags = GIT_DIFF_INDENT_HEURISTIC;
	if (git_patch_from_buffers(&offer->patch, before.data, before.size, "x", after.data,
				   after.size, "x", &options) < 0)
		return review_fail(review, -ENOMEM, "compare", offer->after.label);
	offer->is_divisible = is_divisible(offer) &&
			      (offer->before.mode || git_patch_num_hunks(offer->patch) > 0);
	if (!offer->is_divisible) {
		add_plain(offer, kind_as_a_whole(offer));
		return 0;
	}
	if (is_rename(offer))
		add_plain(offer, HUNK_RENAME);
	if (changes_mode(offer))
		add_plain(offer, HUNK_MODE);
	if (is_binary(offer) && !bytes_equal(before, after))
		add_plain(offer, HUNK_WHOLE);
	hunks_add(&offer->hunks, offer->patch, offer->before.mode ? HUNK_LINES : HUNK_ADDITION);
	if (offer->hunks.count == 0)
		add_plain(offer, HUNK_WHOLE);
	return 0;
}

void offer_print_header(const struct offer *offer, struct output *output)
{
	scoped_free char *left = quote_path("a/", offer->before.label);
	scoped_free char *right = quote_path("b/", offer->after.label);
	const char *risk = listed_risk(offer->delta);
	const char *conflict = listed_conflict(offer->delta);

	output_print(output, TINT_HEADER, "diff --git %s %s", left, right);
	if (risk)
		output_print(output, TINT_WARNING, "# risky: %s", risk);
	if (conflict)
		output_print(output, TINT_WARNING, "# conflict: %s", conflict);
	if (!offer->before.mode)
		output_print(output, TINT_HEADER, "new file mode %06o", offer->after.mode);
	if (!offer->after.mode)
		output_print(output, TINT_HEADER, "deleted file mode %06o", offer->before.mode);
}

static void print_rename(const struct offer *offer, struct output *output)
{
	scoped_free char *from = quote_path("", offer->before.label);
	scoped_free char *to = quote_path("", offer->after.label);

	output_print(output, TINT_HEADER, "rename from %s", from);
	output_print(output, TINT_HEADER, "rename to %s", to);
}

static void print_modes(const struct offer *offer, struct output *output)
{
	output_print(output, TINT_HEADER, "old mode %06o", offer->before.mode);
	output_print(output, TINT_HEADER, "new mode %06o", offer->after.mode);
}

static void print_line(const struct hunk_line *line, struct output *output)
{
	const bool has_newline = line->text.data[line->text.size - 1] == '\n';
	const enum tint tint = line->sign == '+' ? TINT_ADDED : TINT_REMOVED;
	scoped_free char *text = must_have(malloc(1 + line->text.size));

	text[0] = line->sign;
	memcpy(text + 1, line->text.data, line->text.size);
	output_line(output, line->sign == ' ' ? TINT_NONE : tint, text,
		    1 + line->text.size - has_newline);
	if (!has_newline)
		output_print(output, TINT_NONE, "\\ No newline at end of file");
}

static void print_lines(const struct hunk *hunk, struct output *output)
{
	scoped_free char *range = hunk_range(hunk);

	output_print(output, TINT_HUNK, "@@ %s @@%s%s", range, hunk->heading ? " " : "",
		     hunk->heading ? hunk->heading : "");
	vector_for_each(line, &hunk->lines)
		print_line(line, output);
}

static void print_content(const struct offer *offer, struct output *output)
{
	__attribute__((cleanup(hunks_free))) struct hunks all = {0};

	if (is_unshown(&offer->before) || is_unshown(&offer->after)) {
		output_print(
			output, TINT_NOTE,
			"# the content is not shown: it is not readable, or is larger than 32 MiB");
		return;
	}
	if (is_binary(offer) && !bytes_equal(bytes_of(&offer->before), bytes_of(&offer->after)))
		output_print(output, TINT_NOTE,
			     "Binary file, %zu -> %zu bytes; 'cordon diff --text' shows it",
			     bytes_of(&offer->before).size, bytes_of(&offer->after).size);
	hunks_add(&all, offer->patch, HUNK_LINES);
	vector_for_each(hunk, &all)
		print_lines(hunk, output);
}

void offer_print_hunk(const struct offer *offer, const struct hunk *hunk, struct output *output)
{
	const bool is_all = !offer->is_divisible;

	if (hunk->kind == HUNK_RENAME)
		print_rename(offer, output);
	if (hunk->kind == HUNK_MODE || (is_all && changes_mode(offer)))
		print_modes(offer, output);
	if (hunk->lines.count > 0)
		print_lines(hunk, output);
	else if (is_all || hunk->kind == HUNK_WHOLE)
		print_content(offer, output);
}

static bool takes(const struct offer *offer, enum hunk_kind kind)
{
	vector_for_each(hunk, &offer->hunks) {
		if (hunk->kind == kind && hunk->answer == HUNK_TAKEN)
			return true;
	}
	return false;
}

enum offer_share offer_result(const struct offer *offer, mode_t *mode, struct wire_writer *content)
{
	const struct bytes before = bytes_of(&offer->before);
	const struct bytes after = bytes_of(&offer->after);

	if (!offer->is_divisible)
		return offer->hunks.items[0].answer == HUNK_TAKEN ? SHARE_ALL : SHARE_NONE;
	if ((is_rename(offer) && !takes(offer, HUNK_RENAME)) ||
	    (!offer->before.mode && !takes(offer, HUNK_ADDITION)))
		return SHARE_NONE;
	*mode = takes(offer, HUNK_MODE) || !offer->before.mode ? offer->after.mode
							       : offer->before.mode;
	if (takes(offer, HUNK_WHOLE))
		wire_put_raw(content, after.data, after.size);
	else
		hunks_apply(&offer->hunks, before, content);

	const struct bytes made = {(const char *)content->data, content->size};

	if (*mode == offer->before.mode && bytes_equal(made, before) && !is_rename(offer) &&
	    !takes(offer, HUNK_WHOLE))
		return SHARE_NONE;
	return *mode == offer->after.mode && bytes_equal(made, after) ? SHARE_ALL : SHARE_PART;
}
