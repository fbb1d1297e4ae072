#include "review/refs_table.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/path.h"
#include "base/random_word.h"
#include "review/git_dir.h"
#include "review/objects.h"

enum {
	LARGEST_LIST = 1 << 20,
	MOST_FILE_BYTES = 256 << 20,
	MOST_TRIES = 5,
};

/* More updates than a host makes before an interrupted apply is completed. */
#define LATE_BY ((uint64_t)1 << 32)

/* `prefix` is empty, or such as "worktrees/NAME/". */
static ssize_t read_in_stack(const struct refs *refs, const char *prefix, const char *name,
			     size_t limit, char **out)
{
	scoped_free char *path = text_format("%sreftable/%s", prefix, name);
	scoped_merged_file file = {0};
	const int err = strchr(name, '/')
				? -EILSEQ
				: git_dir_find(refs->merged, refs->directory, path, &file);

	if (err < 0)
		return err;
	return S_ISREG(file.mode) && !merged_has_content(&file)
		       ? -ENODATA
		       : git_dir_read_file(refs->merged, &file, limit, out);
}

const char *refs_table_list(const struct refs *refs, const char *name)
{
	for (size_t i = 0; i < refs->table_lists.count; i += 2) {
		if (text_equal(refs->table_lists.items[i], name))
			return refs->table_lists.items[i + 1];
	}
	return NULL;
}

static void split_list(const char *list, struct text_list *out)
{
	scoped_free char *text = text_copy_optional(list);

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (*line)
			text_list_add(out, text_copy(line));
	}
}

static int list_tables(struct refs *refs, const char *prefix, struct text_list *out)
{
	scoped_free char *text = NULL;
	const ssize_t size = read_in_stack(refs, prefix, "tables.list", LARGEST_LIST, &text);

	if (size < 0)
		return size == -ENOENT ? 0 : (int)size;
	split_list(text, out);
	text_list_add(&refs->table_lists, text_format("%s" REFTABLE_LIST, prefix));
	text_list_add(&refs->table_lists, move_pointer(&text));
	return 0;
}

static int load_stack(struct refs *refs, const char *prefix, size_t *bytes_left)
{
	scoped_list names = {0};
	int err = list_tables(refs, prefix, &names);

	for (size_t i = 0; i < names.count && err == 0; i++) {
		scoped_free char *bytes = NULL;
		const ssize_t size =
			read_in_stack(refs, prefix, names.items[i], *bytes_left, &bytes);

		if (size < 0)
			return (int)size;
		*bytes_left -= (size_t)size;
		if (!reftable_parse((struct wire_reader){(uint8_t *)bytes, (size_t)size, false},
				    refs->format.id_size, prefix, &refs->table))
			err = -EILSEQ;
	}
	return err;
}

static int load_stacks(struct refs *refs)
{
	scoped_merged_file worktrees = {0};
	scoped_list names = {0};
	size_t bytes_left = MOST_FILE_BYTES;
	int err = load_stack(refs, "", &bytes_left);

	if (err == 0)
		err = git_dir_find(refs->merged, refs->directory, "worktrees", &worktrees);
	if (err == 0)
		err = git_dir_list(refs->merged, &worktrees, &names);
	for (size_t i = 0; i < names.count && err == 0; i++) {
		scoped_free char *prefix = text_format("worktrees/%s/", names.items[i]);

		err = load_stack(refs, prefix, &bytes_left);
	}
	return err;
}

static void forget_stacks(struct refs *refs)
{
	reftable_free(&refs->table);
	refs->table.bytes = 0;
	text_list_free(&refs->table_lists);
}

/* Git may compact a stack meanwhile, and then a table that was listed is gone. */
int refs_table_load(struct refs *refs)
{
	int err = load_stacks(refs);

	for (int i = 1; i < MOST_TRIES && err == -ENOENT; i++) {
		forget_stacks(refs);
		err = load_stacks(refs);
	}
	if (err < 0)
		forget_stacks(refs);
	reftable_settle(&refs->table);
	if (err == -ENODATA) /* a base that was not kept knows of no refs */
		return 0;
	return err == -ENOENT ? -EILSEQ : err;
}

struct ref_log refs_log(const struct refs *refs, const char *name)
{
	const struct reftable_records *logs = &refs->table.logs;
	size_t first = 0;
	size_t count = 0;

	for (size_t high = logs->count; first < high;) {
		const size_t middle = first + (high - first) / 2;

		if (strcmp(logs->items[middle].name, name) < 0)
			first = middle + 1;
		else
			high = middle;
	}
	while (first + count < logs->count && text_equal(logs->items[first + count].name, name))
		count++;
	return (struct ref_log){count > 0 ? &logs->items[first] : NULL, count};
}

static bool same_entry(const struct reftable_record *left, const struct reftable_record *right)
{
	return left->size == right->size && memcmp(left->value, right->value, left->size) == 0;
}

static bool log_extends(struct ref_log log, struct ref_log start)
{
	for (size_t i = 1; i <= start.count; i++) {
		if (i > log.count ||
		    !same_entry(&log.entries[log.count - i], &start.entries[start.count - i]))
			return false;
	}
	return true;
}

struct ref_log refs_log_added(const struct refs *refs, const struct refs *before, const char *name)
{
	const struct ref_log log = refs_log(refs, name);
	const struct ref_log start = before ? refs_log(before, name) : (struct ref_log){0};

	if (log.count <= start.count || !log_extends(log, start))
		return (struct ref_log){0};
	for (size_t i = 0; i + start.count < log.count; i++) {
		if (!reftable_fits_log(&log.entries[i]))
			return (struct ref_log){0};
	}
	return (struct ref_log){log.entries, log.count - start.count};
}

void refs_list_changed_logs(const struct refs *refs, const struct refs *before,
			    struct text_list *names)
{
	vector_for_each(ref, &refs->table.refs) {
		const struct ref_log log = refs_log(refs, ref->name);
		const struct ref_log old = refs_log(before, ref->name);

		if (log.count != old.count || !log_extends(log, old))
			text_list_add(names, text_copy(ref->name));
	}
}

/* One new table. */
struct addition {
	const struct refs *refs;
	struct objects *objects;
	const char *prefix;
	struct text_list tables; /* of the stack so far */
	struct reftable table;
	uint64_t first;
	uint64_t last;
	bool is_late;
};

static void addition_free(struct addition *addition)
{
	text_list_free(&addition->tables);
	reftable_free(&addition->table);
}

static int find_first_update(struct addition *addition)
{
	const struct text_list *tables = &addition->tables;
	scoped_free char *bytes = NULL;
	scoped_free char *name = text_format("%s" REFTABLE_LIST, addition->prefix);
	ssize_t size = 0;

	split_list(refs_table_list(addition->refs, name), &addition->tables);
	if (tables->count > 0)
		size = read_in_stack(addition->refs, addition->prefix,
				     tables->items[tables->count - 1], MOST_FILE_BYTES, &bytes);
	if (size < 0)
		return (int)size;
	addition->first =
		reftable_last_update((struct wire_reader){(uint8_t *)bytes, (size_t)size, false}) +
		1;
	addition->first += addition->is_late ? LATE_BY : 0;
	addition->last = addition->first;
	return 0;
}

/* Git takes a ref with no peeled id for one that is no annotated tag. */
static struct full_id peel(struct objects *objects, const char *value)
{
	struct full_id peeled = {0};
	git_object *tag = NULL;
	git_object *end = NULL;
	git_object_t type;
	size_t size;
	git_oid id;

	if (value && objects_parse_id(objects, value, &id) &&
	    git_odb_read_header(&size, &type, objects->all, &id) == 0 && type == GIT_OBJECT_TAG &&
	    git_object_lookup(&tag, objects->graph, &id, type) == 0 &&
	    git_tag_peel(&end, (git_tag *)tag) == 0)
		peeled = short_ids_expand(objects->ids, git_object_id(end));
	git_object_free(end);
	git_object_free(tag);
	return peeled;
}

static void delete_log(struct addition *addition, struct ref_log log, char *name)
{
	for (size_t i = 0; i < log.count; i++)
		reftable_add(
			&addition->table.logs,
			(struct reftable_record){.name = name, .update = log.entries[i].update});
}

static void append_log(struct addition *addition, struct ref_log log, char *name)
{
	for (size_t i = 0; i < log.count; i++) {
		struct reftable_record entry = log.entries[i];

		entry.name = name;
		entry.update = addition->first + log.count - 1 - i;
		addition->last = MAX(addition->last, entry.update);
		reftable_add(&addition->table.logs, entry);
	}
}

static void set_log(struct addition *addition, const struct ref_edit *edit, char *name)
{
	const struct ref_log before = refs_log(addition->refs, edit->name);
	const size_t kept = log_extends(*edit->log, before) ? before.count : 0;

	if (kept == 0)
		delete_log(addition, before, name);
	append_log(addition, (struct ref_log){edit->log->entries, edit->log->count - kept}, name);
}

static void add_log(struct addition *addition, const struct ref_edit *edit, char *name)
{
	const struct refs *source = edit->value ? edit->log_source : NULL;
	const struct refs *base = edit->log_base ? edit->log_base : addition->refs;
	const bool replaces =
		source && edit->log_base &&
		!log_extends(refs_log(source, edit->name), refs_log(base, edit->name));

	if (!edit->value || replaces)
		delete_log(addition, refs_log(addition->refs, edit->name), name);
	if (source)
		append_log(addition, refs_log_added(source, replaces ? NULL : base, edit->name),
			   name);
}

static void add_edit(struct addition *addition, const struct ref_edit *edit)
{
	char *name = (char *)edit->name + strlen(addition->prefix);

	reftable_add(&addition->table.refs,
		     (struct reftable_record){.name = name,
					      .value = (char *)edit->value,
					      .size = edit->value ? strlen(edit->value) : 0,
					      .peeled = peel(addition->objects, edit->value)});
	(edit->log ? set_log : add_log)(addition, edit, name);
}

static int write_addition(struct addition *addition, struct git_files *out)
{
	const char *workspace = addition->objects->workspace;
	scoped_writer bytes = {0};
	scoped_writer list = {0};

	if (!reftable_encode(&addition->table, addition->refs->format.id_size, addition->first,
			     addition->last, &bytes))
		return -EFBIG;

	scoped_free char *word = random_word();
	scoped_free char *name = text_format("0x%012" PRIx64 "-0x%012" PRIx64 "-%.8s.ref",
					     addition->first, addition->last, word);
	scoped_free char *table_name = text_format("%sreftable/%s", addition->prefix, name);
	scoped_free char *list_name = text_format("%s" REFTABLE_LIST, addition->prefix);

	for (size_t i = 0; i < addition->tables.count; i++)
		wire_print(&list, "%s\n", addition->tables.items[i]);
	wire_print(&list, "%s\n", name);

	int err = list.failed ? -ENOMEM
			      : git_files_write(out, workspace, table_name, bytes.data, bytes.size);

	return err < 0 || addition->is_late
		       ? err
		       : git_files_write(out, workspace, list_name, list.data, list.size);
}

/* The caller frees it. */
static char *prefix_of(const char *name)
{
	const char *end =
		text_starts(name, "worktrees/") ? strchr(name + strlen("worktrees/"), '/') : NULL;

	return must_have(strndup(name, end ? (size_t)(end + 1 - name) : 0));
}

static int render_stack(struct addition *addition, const struct ref_edit *edits, size_t count,
			struct git_files *out)
{
	int err = find_first_update(addition);

	for (size_t i = 0; i < count && err == 0; i++) {
		scoped_free char *prefix = prefix_of(edits[i].name);

		if (text_equal(prefix, addition->prefix))
			add_edit(addition, &edits[i]);
	}
	return err < 0 ? err : write_addition(addition, out);
}

int refs_table_render(const struct refs *refs, const struct ref_edit *edits, size_t count,
		      struct objects *objects, struct git_files *out)
{
	scoped_list prefixes = {0};
	int err = 0;

	for (size_t i = 0; i < count; i++)
		text_list_add(&prefixes, prefix_of(edits[i].name));
	names_sort_unique(&prefixes);
	for (size_t i = 0; i < prefixes.count && err == 0; i++) {
		__attribute__((cleanup(addition_free))) struct addition addition = {
			.refs = refs, .objects = objects, .prefix = prefixes.items[i]};

		err = render_stack(&addition, edits, count, out);
	}
	return err;
}

int refs_table_render_late(const struct refs *refs, const struct ref_edit *edits, size_t count,
			   struct objects *objects, struct git_files *out)
{
	__attribute__((cleanup(addition_free))) struct addition addition = {
		.refs = refs, .objects = objects, .prefix = "", .is_late = true};

	return render_stack(&addition, edits, count, out);
}
