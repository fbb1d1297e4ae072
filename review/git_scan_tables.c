/* The refs and logs that arrive in reftables. */
#include <string.h>

#include "base/path.h"
#include "review/git_scan.h"

static void follow_log(struct git_scan *scan, const char *name, struct ref_log log)
{
	const size_t id_size = scan->objects->format.id_size;
	scoped_free char *label = text_format("logs/%s", name);

	for (size_t i = log.count; i-- > 0 && scan_spend(scan, SCAN_OBJECT_OVERHEAD, 0);) {
		struct wire_reader entry = {(uint8_t *)log.entries[i].value, log.entries[i].size,
					    false};
		const struct full_id old = bytes_get_id(&entry, id_size);
		const struct full_id new = bytes_get_id(&entry, id_size);

		scan_follow_remembered(scan, label, full_id_text(id_size, &old).text);
		scan_follow_remembered(scan, label, full_id_text(id_size, &new).text);
	}
}

/* The name without its worktree's, or NULL if it is another worktree's. */
static const char *own_name(const struct git_scan *scan, const char *name)
{
	const struct delta *git_dir = scan->worktree->git_dir;

	if (git_dir == scan->repository)
		return text_starts(name, "worktrees/") ? NULL : name;

	const char *prefix = path_relative(git_dir->path, scan->repository->path);

	return path_below(name, prefix) ? path_relative(name, prefix) : NULL;
}

static void take_ref(struct git_scan *scan, const char *name, const char *value)
{
	scoped_free char *before = scan->host ? refs_value(scan->host, name) : NULL;
	const char *own = own_name(scan, name);

	if (!own || !value || same_or_none(before, value) ||
	    !scan_spend(scan, SCAN_OBJECT_OVERHEAD, 0))
		return;
	if (text_equal(own, "HEAD")) {
		scan_take_head(scan, name);
	} else if (text_equal(own, "ORIG_HEAD")) {
		scan_follow_remembered(scan, name, value);
	} else if (!refs_target(value)) {
		scan_follow_value(scan, name, value);
		scan_ref(scan, name, NULL, value);
	}
}

/* Those below refs/ are the plan's updates, which have been taken. */
void scan_table_edits(struct git_scan *scan, const struct merger *merger)
{
	vector_for_each(edit, &merger->table_edits) {
		if (!text_starts(edit->name, "refs/"))
			take_ref(scan, edit->name, edit->value);
		if (edit->log_source && own_name(scan, edit->name))
			follow_log(scan, edit->name,
				   refs_log_added(scan->guest, scan->host, edit->name));
	}
}

void scan_whole_stack(struct git_scan *scan)
{
	const struct reftable_records *logs = &scan->guest->table.logs;

	for (size_t i = 0; i < scan->guest->count; i++)
		take_ref(scan, scan->guest->packed[i].name, scan->guest->packed[i].id);
	for (size_t i = 0; i < logs->count;) {
		const char *name = logs->items[i].name;
		const struct ref_log log = refs_log(scan->guest, name);

		if (own_name(scan, name))
			follow_log(scan, name, log);
		i += log.count;
	}
}
