/*
 * Brings refs to a host that keeps them in reftables. The guest's tables never arrive: what the
 * rules for refs have let through is written as one new table, on top of the host's.
 */
#include <string.h>

#include "base/path.h"
#include "review/git_plan.h"
#include "review/refs_table.h"

static void add_edit(struct merger *merger, const char *name, const char *value, bool takes_log)
{
	text_list_add(&merger->table_texts, text_copy(name));
	if (value)
		text_list_add(&merger->table_texts, text_copy(value));

	char *const *end = merger->table_texts.items + merger->table_texts.count;

	if (!vector_push(&merger->table_edits,
			 (struct ref_edit){value ? end[-2] : end[-1], value ? end[-1] : NULL,
					   .log_source = takes_log ? merger->guest : NULL}))
		must_have(NULL);
}

/* Such as ORIG_HEAD and CHERRY_PICK_HEAD, which otherwise are files. */
static void list_pseudorefs(const struct refs *refs, const char *git_dir, struct text_list *names)
{
	for (size_t i = 0; i < refs->count; i++) {
		const char *name = refs->packed[i].name;

		if (text_starts(name, git_dir) &&
		    role_in_repository(name + strlen(git_dir), false) == ROLE_MESSAGE &&
		    strspn(name + strlen(git_dir), "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") ==
			    strlen(name + strlen(git_dir)) &&
		    strlen(name) < NAME_MAX)
			text_list_add(names, text_copy(name));
	}
}

static void take_pseudoref(struct merger *merger, const char *name)
{
	scoped_free char *base = refs_value(&merger->sides->refs[SIDE_BASE], name);
	scoped_free char *hosts = refs_value(merger->host, name);
	scoped_free char *guests = refs_value(merger->guest, name);

	if (same_or_none(base, hosts) && !same_or_none(hosts, guests) &&
	    (!guests || objects_is_id(guests)))
		add_edit(merger, name, guests, false);
}

void merger_take_table_heads(struct merger *merger, const char *git_dir)
{
	scoped_free char *head = text_format("%sHEAD", git_dir);
	scoped_free char *hosts = refs_value(merger->host, head);
	scoped_free char *guests = refs_value(merger->guest, head);
	scoped_list names = {0};

	if (!same_or_none(hosts, guests) ||
	    refs_log_added(merger->guest, merger->host, head).count > 0)
		add_edit(merger, head, guests, true);
	list_pseudorefs(merger->host, git_dir, &names);
	list_pseudorefs(merger->guest, git_dir, &names);
	names_sort_unique(&names);
	for (size_t i = 0; i < names.count; i++)
		take_pseudoref(merger, names.items[i]);
}

static void add_file(struct merger *merger, const struct git_file *file, bool is_rescue)
{
	const struct table_file table = {
		.repository = merger->repository,
		.path = path_join(merger->repository->path, file->name),
		.content = text_copy(file->content),
		.before = text_copy_optional(refs_table_list(merger->host, file->name)),
		.is_rescue = is_rescue,
	};

	if (!vector_push(&merger->plan->tables, table))
		must_have(NULL);
}

/* A name with the id in it cannot be one that the host has given to another commit meanwhile. */
static int add_rescue(struct merger *merger, size_t first_update)
{
	const struct git_plan *plan = merger->plan;
	scoped_vector VECTOR(struct ref_edit) edits = {0};
	scoped_git_files files = {0};
	scoped_list names = {0};

	for (size_t i = first_update; i < plan->count; i++) {
		if (!refs_target(plan->updates[i].value))
			text_list_add(&names, text_format("refs/cordon/%s-%s",
							  merger->review->sandbox->name,
							  plan->updates[i].value));
	}
	names_sort_unique(&names);
	for (size_t i = 0; i < names.count; i++)
		vector_push(&edits, (struct ref_edit){.name = names.items[i],
						      .value = strrchr(names.items[i], '-') + 1});
	if (edits.failed || edits.count == 0)
		return edits.failed ? -ENOMEM : 0;

	const int err = refs_table_render_late(merger->host, edits.items, edits.count,
					       merger->objects, &files);

	if (err == 0)
		add_file(merger, files.items, true);
	return err;
}

int merger_write_tables(struct merger *merger, size_t first_update)
{
	struct git_plan *plan = merger->plan;
	scoped_git_files files = {0};

	for (size_t i = first_update; i < plan->count; i++) {
		struct ref_update *update = &plan->updates[i];

		update->is_in_table = true;
		add_edit(merger, update->name, update->value, merger_updates(merger, update->name));
		if (merger->takes_stash && text_equal(update->name, STASH_REF))
			merger->table_edits.items[merger->table_edits.count - 1].log =
				&merger->stash.log;
	}
	if (plan->is_preview)
		return 0;

	int err = refs_render(merger->host, merger->table_edits.items, merger->table_edits.count,
			      merger->objects, &files);

	vector_for_each(file, &files) {
		add_file(merger, file, false);
		if (err == 0 && text_equal(file->name, REFTABLE_LIST))
			err = add_rescue(merger, first_update);
	}
	return err < 0 ? review_fail(merger->review, err, "write the refs for",
				     merger->repository->label)
		       : 0;
}
