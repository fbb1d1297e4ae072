#include "review/index_file.h"

#include <string.h>

#define SHARED_PREFIX "sharedindex."

enum {
	LARGEST_INDEX = 512 << 20,
	WORD_BITS = 64,
};

void index_file_free(struct index_file *index)
{
	vector_for_each(entry, index)
		free((char *)entry->plain.path);
	free(index->bytes);
	vector_clear(index);
}

static int compare_entries(const void *left_slot, const void *right_slot)
{
	const git_index_entry *left = left_slot;
	const git_index_entry *right = right_slot;
	const int order = strcmp(left->path, right->path);

	return order ? order : GIT_INDEX_ENTRY_STAGE(left) - GIT_INDEX_ENTRY_STAGE(right);
}

struct bitmap {
	bool *bits;
	size_t count;
	uint64_t next;
};

static void bitmap_free(struct bitmap *bitmap)
{
	free(bitmap->bits);
}

#define scoped_bitmap __attribute__((cleanup(bitmap_free))) struct bitmap

static bool append_word(struct bitmap *bitmap, uint64_t word)
{
	for (uint64_t at = bitmap->next; word; word >>= 1, at++) {
		if (at >= bitmap->count)
			return false;
		bitmap->bits[at] = word & 1;
	}
	bitmap->next += WORD_BITS;
	return true;
}

/* In the EWAH encoding: each marker has a run of equal words, and counts the words that follow. */
static struct bitmap get_bitmap(struct wire_reader *in, size_t count)
{
	struct bitmap bitmap = {must_have(calloc(count + 1, sizeof(bool))), count, 0};

	bytes_get_number(in, 4);

	struct wire_reader words = bytes_get_part(in, 8 * bytes_get_number(in, 4));

	while (words.left > 0 && !words.failed) {
		const uint64_t marker = bytes_get_number(&words, 8);
		uint64_t run = (uint32_t)(marker >> 1);

		for (; marker & 1 && run > 0 && !words.failed; run--)
			words.failed = !append_word(&bitmap, UINT64_MAX);
		bitmap.next += run * WORD_BITS;
		for (uint64_t left = marker >> 33; left > 0 && !words.failed; left--) {
			const uint64_t word = bytes_get_number(&words, 8);

			words.failed |= !append_word(&bitmap, word);
		}
		words.failed |= bitmap.next > UINT32_MAX;
	}
	bytes_get_number(in, 4);
	in->failed |= words.failed;
	return bitmap;
}

/* The entries that replace shared ones come first, and have no paths. */
static bool replace_shared(struct index_file *index, struct index_file *shared,
			   const struct bitmap *deleted, const struct bitmap *replaced)
{
	size_t next = 0;

	for (size_t i = 0; i < shared->count; i++) {
		struct index_entry *entry = &shared->items[i];

		if (replaced->bits[i]) {
			if (deleted->bits[i] || next == index->count ||
			    *index->items[next].plain.path)
				return false;
			free((char *)index->items[next].plain.path);
			index->items[next++].plain.path = move_pointer(&entry->plain.path);
		}
	}
	return true;
}

bool index_file_join(struct index_file *index, struct index_file *shared)
{
	const struct wire_reader no_bitmaps = {(const uint8_t[24]){0}, 24, false};
	struct wire_reader link = index->link.left > 0 ? index->link : no_bitmaps;
	scoped_bitmap deleted = get_bitmap(&link, shared->count);
	scoped_bitmap replaced = get_bitmap(&link, shared->count);

	if (link.failed || link.left > 0 || !replace_shared(index, shared, &deleted, &replaced))
		return false;
	for (size_t i = 0; i < shared->count; i++) {
		if (!deleted.bits[i] && !replaced.bits[i] && vector_push(index, shared->items[i]))
			shared->items[i].plain.path = NULL;
	}
	if (index->count > 0)
		qsort(index->items, index->count, sizeof(*index->items), compare_entries);
	return !index->failed;
}

static bool is_in_order(const struct index_file *index)
{
	for (size_t i = 0; i < index->count; i++) {
		if (!*index->items[i].plain.path ||
		    (i > 0 && compare_entries(&index->items[i - 1], &index->items[i]) >= 0))
			return false;
	}
	return true;
}

static int read_one(struct merged_tree *merged, const struct merged_file *file, size_t id_size,
		    struct index_file *out)
{
	char *bytes = NULL;
	const ssize_t size = git_dir_read_file(merged, file, LARGEST_INDEX, &bytes);

	if (size < 0)
		return (int)size;
	return index_file_parse(bytes, (size_t)size, id_size, out) ? 0 : -EBADMSG;
}

static bool read_shared(struct merged_tree *merged, const struct merged_file *file,
			const struct full_id *id, size_t id_size, struct index_file *out)
{
	return read_one(merged, file, id_size, out) == 0 && !full_id_is_zero(id) &&
	       full_id_equal(&out->checksum, id) && !out->link.next && is_in_order(out);
}

bool index_file_is_shared(struct merged_tree *merged, const struct merged_file *file,
			  const char *name, size_t id_size)
{
	scoped_index_file shared = {0};
	struct full_id id;

	return text_starts(name, SHARED_PREFIX) &&
	       full_id_parse(id_size, name + strlen(SHARED_PREFIX), &id) &&
	       read_shared(merged, file, &id, id_size, &shared);
}

/* Its name is its checksum, so the host's serves as well as one that the guest has let expire. */
static int find_shared(struct merged_tree *merged, const struct merged_file *git_dir,
		       const char *name, struct merged_file *out)
{
	const struct merged_file on_host = git_dir_on_host(git_dir->host);
	int err = git_dir_find(merged, git_dir, name, out);

	return err < 0 || out->mode || !git_dir->host ? err
						      : git_dir_find(merged, &on_host, name, out);
}

static bool follow_link(struct merged_tree *merged, const struct merged_file *git_dir,
			size_t id_size, struct index_file *index)
{
	const struct full_id id = bytes_get_id(&index->link, id_size);
	scoped_free char *name = text_format(SHARED_PREFIX "%s", full_id_text(id_size, &id).text);
	scoped_merged_file file = {0};
	scoped_index_file shared = {0};

	if (full_id_is_zero(&id))
		return !index->link.failed;
	return find_shared(merged, git_dir, name, &file) == 0 && !file.withheld &&
	       read_shared(merged, &file, &id, id_size, &shared) && index_file_join(index, &shared);
}

int index_file_read(struct merged_tree *merged, const struct merged_file *git_dir,
		    const struct merged_file *file, size_t id_size, struct index_file *out)
{
	if (!file->mode)
		return 0;

	int err = id_size ? read_one(merged, file, id_size, out) : -EBADMSG;

	if (err < 0)
		return err;
	return (!out->link.next || follow_link(merged, git_dir, id_size, out)) && is_in_order(out)
		       ? 0
		       : -EBADMSG;
}

int index_file_read_hosts(const char *git_dir, size_t id_size, struct index_file *out)
{
	const struct merged_file directory = git_dir_on_host(git_dir);
	scoped_merged_file file = {0};
	int err = git_dir_find(NULL, &directory, "index", &file);

	return err < 0 ? err : index_file_read(NULL, &directory, &file, id_size, out);
}

size_t index_file_seek(const struct index_file *index, const char *path)
{
	size_t low = 0;

	for (size_t high = index->count; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (strcmp(index->items[middle].plain.path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct index_entry *index_file_find(const struct index_file *index, const char *path)
{
	const size_t at = index_file_seek(index, path);
	const struct index_entry *before = at > 0 ? &index->items[at - 1] : NULL;

	if (at < index->count && text_equal(index->items[at].plain.path, path))
		return &index->items[at];
	return before && S_ISDIR(before->plain.mode) && text_starts(path, before->plain.path)
		       ? before
		       : NULL;
}
