#include "review/refs.h"

#include <string.h>

#include "base/path.h"
#include "review/checkout.h"
#include "review/git_dir.h"
#include "review/objects.h"
#include "review/refs_table.h"

enum {
	LONGEST_NAME = 1024,
	PACKED_BYTES = 256 << 20,
	MOST_INDIRECTIONS = 5,
	DEEPEST_REF = 64,
};

static int compare_packed(const void *left, const void *right)
{
	return strcmp(((const struct packed_ref *)left)->name,
		      ((const struct packed_ref *)right)->name);
}

/* Lines are "ID NAME". The header, and the lines that peel a tag, do not start with an id. */
static void parse_packed(struct refs *refs)
{
	scoped_writer list = {0};
	char *rest = refs->text;

	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *id = strsep(&line, " ");

		if (line && objects_is_id(id))
			wire_put_raw(&list, &(struct packed_ref){line, id},
				     sizeof(struct packed_ref));
	}
	if (list.failed)
		must_have(NULL);
	refs->count = list.size / sizeof(struct packed_ref);
	refs->packed = move_pointer(&list.data);
	if (refs->count > 0)
		qsort(refs->packed, refs->count, sizeof(struct packed_ref), compare_packed);
}

static int open_tables(struct refs *refs)
{
	int err = refs_table_load(refs);

	refs->packed = must_have(calloc(refs->table.refs.count + 1, sizeof(struct packed_ref)));
	vector_for_each(ref, &refs->table.refs)
		refs->packed[refs->count++] = (struct packed_ref){ref->name, ref->value};
	return err;
}

int refs_open(struct merged_tree *merged, const struct merged_file *directory,
	      struct git_format format, struct refs *out)
{
	scoped_merged_file file = {0};

	*out = (struct refs){.merged = merged, .directory = directory, .format = format};
	if (format.has_reftable)
		return open_tables(out);

	ssize_t result = git_dir_find(merged, directory, "packed-refs", &file);

	if (result == 0 && S_ISREG(file.mode) && merged_has_content(&file))
		result = git_dir_read_file(merged, &file, PACKED_BYTES, &out->text);
	if (result < 0)
		return (int)result;
	parse_packed(out);
	return 0;
}

/* Beside reftables, such files are only there to keep an older Git out. */
static int find_loose(const struct refs *refs, const char *name, struct merged_file *out)
{
	return refs->format.has_reftable ? 0
					 : git_dir_find(refs->merged, refs->directory, name, out);
}

void refs_close(struct refs *refs)
{
	free(refs->packed);
	free(refs->text);
	reftable_free(&refs->table);
	text_list_free(&refs->table_lists);
}

/* The first whose name is not before this one, or NULL. */
static const struct packed_ref *packed_from(const struct refs *refs, const char *name)
{
	size_t low = 0;

	for (size_t high = refs->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(refs->packed[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < refs->count ? &refs->packed[low] : NULL;
}

char *refs_value(const struct refs *refs, const char *name)
{
	const struct packed_ref *packed = packed_from(refs, name);
	scoped_merged_file loose = {0};
	char *text = NULL;

	if (find_loose(refs, name, &loose) == 0 && (!loose.mode || S_ISDIR(loose.mode)))
		return packed && text_equal(packed->name, name) ? text_copy(packed->id) : NULL;
	/* One that cannot be read is there all the same. */
	if (git_dir_read_file(refs->merged, &loose, 2 * LONGEST_NAME, &text) < 0)
		return text_copy("");

	size_t length = strlen(text);

	if (length > 0 && text[length - 1] == '\n')
		text[length - 1] = '\0';
	return text;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_REF bounds it. */
static void list_loose(const struct refs *refs, const char *name, unsigned depth,
		       struct text_list *names)
{
	scoped_merged_file file = {0};
	scoped_list children = {0};

	find_loose(refs, name, &file);
	if (S_ISREG(file.mode) && refs_is_name(name))
		text_list_add(names, text_copy(name));
	if (depth < DEEPEST_REF)
		git_dir_list(refs->merged, &file, &children);
	for (size_t i = 0; i < children.count; i++) {
		scoped_free char *below = path_join(name, children.items[i]);

		list_loose(refs, below, depth + 1, names);
	}
}

void refs_list(const struct refs *refs, struct text_list *names)
{
	list_loose(refs, "refs", 0, names);
	for (size_t i = 0; i < refs->count; i++) {
		if (text_starts(refs->packed[i].name, "refs/"))
			text_list_add(names, text_copy(refs->packed[i].name));
	}
	names_sort_unique(names);
}

const char *refs_target(const char *value)
{
	return value && text_starts(value, SYMBOLIC_PREFIX) ? value + strlen(SYMBOLIC_PREFIX)
							    : NULL;
}

char *refs_resolve(const struct refs *refs, const char *value)
{
	scoped_free char *reached = text_copy_optional(value);

	for (int i = 0; i < MOST_INDIRECTIONS && refs_target(reached) && refs_is_value(reached);
	     i++)
		text_replace(&reached, refs_value(refs, refs_target(reached)));
	return reached && objects_is_id(reached) ? move_pointer(&reached) : NULL;
}

bool refs_is_name(const char *name)
{
	char normal[LONGEST_NAME];

	if (!text_starts(name, "refs/") || strlen(name) >= LONGEST_NAME)
		return false;
	for (const char *part = name; part; part = strchr(part + 1, '/')) {
		if (strcspn(part + 1, "/") > NAME_MAX)
			return false;
	}
	git_library_start();
	return git_reference_normalize_name(normal, sizeof(normal), name, 0) == 0 &&
	       text_equal(normal, name);
}

bool refs_is_value(const char *value)
{
	return refs_target(value) ? refs_is_name(refs_target(value)) : objects_is_id(value);
}

bool refs_obstruct(const struct refs *refs, const char *name)
{
	scoped_free char *as_directory = text_format("%s/", name);
	const struct packed_ref *below = packed_from(refs, as_directory);
	scoped_merged_file loose = {0};

	if ((below && text_starts(below->name, as_directory)) ||
	    find_loose(refs, name, &loose) < 0 || S_ISDIR(loose.mode))
		return true;
	for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
		scoped_free char *above = must_have(strndup(name, (size_t)(slash - name)));
		scoped_free char *value = refs_value(refs, above);

		if (value)
			return true;
	}
	return false;
}
