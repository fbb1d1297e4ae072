#include "review/hunks.h"

#include <string.h>

#include "base/text.h"

bool bytes_equal(struct bytes left, struct bytes right)
{
	return left.size == right.size &&
	       (left.size == 0 || memcmp(left.data, right.data, left.size) == 0);
}

void hunk_free(struct hunk *hunk)
{
	free(hunk->heading);
	free(hunk->edited);
	free(hunk->lines.items);
	*hunk = (struct hunk){0};
}

void hunks_free(struct hunks *hunks)
{
	vector_for_each(hunk, hunks)
		hunk_free(hunk);
	vector_clear(hunks);
}

void hunk_add_line(struct hunk *hunk, char sign, struct bytes text)
{
	if (!vector_push(&hunk->lines, (struct hunk_line){sign, text}))
		must_have(NULL);
}

static void append(struct hunks *hunks, struct hunk hunk)
{
	if (!vector_push(hunks, hunk))
		must_have(NULL);
}

/* An empty range is named by the line before it. */
static size_t lines_before(int start, int count)
{
	return (size_t)(count > 0 ? start - 1 : start);
}

static char *heading_of(const git_diff_hunk *found)
{
	const char *end = strstr(found->header, " @@ ");
	const char *start = end ? end + strlen(" @@ ") : NULL;

	return start ? must_have(strndup(start, strcspn(start, "\n"))) : NULL;
}

void hunks_add(struct hunks *hunks, git_patch *patch, enum hunk_kind kind)
{
	const git_diff_hunk *found;
	const git_diff_line *line;
	size_t count;

	for (size_t i = 0; git_patch_get_hunk(&found, &count, patch, i) == 0; i++) {
		struct hunk hunk = {.kind = kind,
				    .old_start = lines_before(found->old_start, found->old_lines),
				    .new_start = lines_before(found->new_start, found->new_lines),
				    .heading = heading_of(found)};

		for (size_t j = 0; git_patch_get_line_in_hunk(&line, patch, i, j) == 0; j++) {
			if (strchr(" -+", line->origin))
				hunk_add_line(&hunk, line->origin,
					      (struct bytes){line->content, line->content_len});
		}
		append(hunks, hunk);
	}
}

static size_t count_all_but(const struct hunk *hunk, char sign)
{
	size_t count = 0;

	vector_for_each(line, &hunk->lines)
		count += line->sign != sign;
	return count;
}

static char *range(size_t before, size_t count)
{
	return count == 1 ? text_format("%zu", before + 1)
			  : text_format("%zu,%zu", before + (count > 0), count);
}

char *hunk_range(const struct hunk *hunk)
{
	scoped_free char *old = range(hunk->old_start, count_all_but(hunk, '+'));
	scoped_free char *new = range(hunk->new_start, count_all_but(hunk, '-'));

	return text_format("-%s +%s", old, new);
}

/* The end of the changed lines, or of the unchanged ones, that start at `at`. */
static size_t skip(const struct hunk *hunk, size_t at, bool changed)
{
	while (at < hunk->lines.count && (hunk->lines.items[at].sign != ' ') == changed)
		at++;
	return at;
}

size_t hunk_count_runs(const struct hunk *hunk)
{
	size_t count = 0;

	for (size_t at = skip(hunk, 0, false); at < hunk->lines.count; count++)
		at = skip(hunk, skip(hunk, at, true), false);
	return count;
}

static void add_pieces(struct hunks *hunks, const struct hunk *whole)
{
	size_t old_start = whole->old_start;
	size_t new_start = whole->new_start;

	for (size_t start = 0, next; skip(whole, start, false) < whole->lines.count; start = next) {
		struct hunk piece = {.old_start = old_start, .new_start = new_start};

		next = skip(whole, skip(whole, start, false), true);
		for (size_t i = start, end = skip(whole, next, false); i < end; i++) {
			const struct hunk_line *line = &whole->lines.items[i];

			hunk_add_line(&piece, line->sign, line->text);
			old_start += i < next && line->sign != '+';
			new_start += i < next && line->sign != '-';
		}
		piece.heading = start == 0 ? text_copy_optional(whole->heading) : NULL;
		append(hunks, piece);
	}
}

void hunks_split(struct hunks *hunks, size_t index)
{
	struct hunks split = {0};

	for (size_t i = 0; i < hunks->count; i++) {
		if (i == index)
			add_pieces(&split, &hunks->items[i]);
		else
			append(&split, hunks->items[i]);
	}
	hunk_free(&hunks->items[index]);
	free(hunks->items);
	*hunks = split;
}

/* Whether the old lines of `edited` are those of `original` from its line `at` on. */
static bool fits_at(const struct hunk *edited, const struct hunk *original, size_t at)
{
	vector_for_each(line, &edited->lines) {
		if (line->sign == '+')
			continue;
		while (at < original->lines.count && original->lines.items[at].sign == '+')
			at++;
		if (at == original->lines.count ||
		    !bytes_equal(line->text, original->lines.items[at++].text))
			return false;
	}
	return true;
}

bool hunk_place(struct hunk *edited, const struct hunk *original)
{
	edited->old_start = original->old_start;
	edited->new_start = original->new_start;
	/* With no old line left, nothing says where the new ones go. */
	if (count_all_but(edited, '+') == 0)
		return count_all_but(original, '+') == 0;
	for (size_t at = 0; at < original->lines.count; at++) {
		if (fits_at(edited, original, at))
			return true;
		edited->old_start += original->lines.items[at].sign != '+';
		edited->new_start += original->lines.items[at].sign != '-';
	}
	return false;
}

struct patching {
	struct bytes rest; /* of the old file */
	size_t line;	   /* how many lines come before that */
	struct wire_writer *out;
};

/* An edit can put a line after one that had no newline. */
static void put_line(struct wire_writer *out, struct bytes text)
{
	if (out->size > 0 && out->data[out->size - 1] != '\n')
		wire_put_u8(out, '\n');
	wire_put_raw(out, text.data, text.size);
}

static void advance(struct patching *patching, size_t line, bool keeps)
{
	for (struct bytes *rest = &patching->rest; patching->line < line && rest->size > 0;
	     patching->line++) {
		const char *end = memchr(rest->data, '\n', rest->size);
		const size_t size = end ? (size_t)(end + 1 - rest->data) : rest->size;

		if (keeps)
			put_line(patching->out, (struct bytes){rest->data, size});
		*rest = (struct bytes){rest->data + size, rest->size - size};
	}
}

static void apply_hunk(struct patching *patching, const struct hunk *hunk)
{
	size_t at = hunk->old_start;

	vector_for_each(line, &hunk->lines) {
		if (line->sign != ' ')
			advance(patching, at, true);
		if (line->sign == '+')
			put_line(patching->out, line->text);
		else
			at++;
		if (line->sign == '-')
			advance(patching, at, false);
	}
}

void hunks_apply(const struct hunks *hunks, struct bytes before, struct wire_writer *out)
{
	struct patching patching = {before, 0, out};

	vector_for_each(hunk, hunks) {
		if (hunk->answer == HUNK_TAKEN)
			apply_hunk(&patching, hunk);
	}
	advance(&patching, SIZE_MAX, true);
}
