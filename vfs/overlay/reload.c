#include "vfs/overlay/reload.h"

#include "protocol/pause.h"
#include "vfs/api/events.h"
#include "vfs/inotify/inotify.h"
#include "vfs/lower/lost_links.h"
#include "vfs/overlay/bases.h"
#include "vfs/overlay/durability.h"
#include "vfs/overlay/orphans.h"
#include "vfs/overlay/quota.h"
#include "vfs/overlay/replay.h"
#include "vfs/tree/lookup_cache.h"

struct former_name {
	struct entry *entry;
	struct node *node;
};

struct reload {
	struct id_map nodes; /* by the ids that they had */
	struct id_map bases; /* the numbers of their files */
	struct id_map used;  /* the numbers of all files, afterwards */
	uint64_t first_id;
	VECTOR(struct former_name) names; /* the changed ones, in directories that guests watch */
};

static bool is_replaced(void)
{
	struct statx ours;
	struct statx named;

	return stat_descriptor(vfs.journal.file, &ours) == 0 &&
	       stat_name(vfs.journal.directory, JOURNAL_NAME, &named) == 0 &&
	       !same_file(file_id_of(&ours), file_id_of(&named));
}

static void forget_entry(struct reload *reload, struct entry *entry)
{
	struct node *node = entry->node;

	entry->anchor = NULL;
	entry->is_indexed = false;
	entry->vacated = 0;
	vfs_free(move_pointer(&entry->baseline));
	if (!entry->changed)
		return;
	if (entry->parent->watched)
		vector_push(&reload->names, (struct former_name){entry, node});
	/* What guests have read here is their own work, which the host may have by now. */
	vfs_free(move_pointer(&entry->reading));
	entry_set(entry, node && node->directory ? node : NULL, (struct record_name){0});
}

static int forget_changes(struct reload *reload)
{
	int err = bases_list(&reload->bases);

	for_each_node(node) {
		if (err == 0 && node->id)
			err = id_map_put(&reload->nodes, number_key(node->id), node);
		node->id = 0;
		if (!node->directory)
			continue;
		node->directory->holds_changes = false;
		node->directory->has_git_snapshot = false;
		for_each_entry(entry, node->directory)
			forget_entry(reload, entry);
	}
	lost_links_forget();
	return err;
}

/* It forgets its origin too: that may lie in a directory which now has its own origin in here. */
static void remove_directory(struct node *node)
{
	if (node->home && node->home->node == node)
		node->home->node = NULL;
	node->origin = NULL;
	node->directory->shows_host = false;
	node->state.source = SOURCE_SCRATCH;
	node->state.attr.links = 0;
}

/* For a node that the old journal had, and that the new one lacks. */
static void let_go(struct node *node)
{
	struct entry *home = node->home;

	if (node->from_view)
		return;
	if (!node->directory) {
		node->state.attr.links = 0;
		if (node->state.backing)
			orphans_add(node);
	} else if (home && home->node == node && !home->changed &&
		   node->mount->kind == MOUNT_TARGET) {
		replay_show_host(node, home);
		/* The directory above it may still be waiting for its turn. */
		node->directory->shows_host = true;
	} else {
		remove_directory(node);
	}
}

/* Those are the bases that have gone, and whatever the helper has made in vain. */
static int remove_if_unused(void *self, const struct dir_name *found)
{
	const struct reload *reload = self;
	const struct scratch_name name = scratch_name_parse(found->name);
	const struct file_id key = number_key(name.number);

	if (name.kind == SCRATCH_CONTENT && !id_map_get(&reload->used, key) &&
	    (id_map_get(&reload->bases, key) || name.number - reload->first_id < PAUSE_IDS)) {
		quota_note_freed(name.number);
		scratch_remove(vfs.scratch, name);
	}
	return 0;
}

/* To a watcher, it is as if each file had been replaced. */
static void tell_watchers(const struct reload *reload)
{
	vector_for_each(name, &reload->names) {
		struct entry *entry = name->entry;
		struct node *shown = entry->node ? entry->node : name->node;

		if (entry->node == name->node)
			continue;
		if (name->node)
			inotify_note_removed(entry->changed && !entry->node ? entry : NULL,
					     name->node);
		if (entry->node || !entry->changed)
			inotify_note_added(entry, shown);
	}
}

static int replace_tree(struct reload *reload)
{
	const struct host_fd sandbox = vfs.journal.directory;
	int err = forget_changes(reload);

	journal_close(&vfs.journal);
	vfs.journal = JOURNAL_NONE;
	if (err == 0)
		err = replay_journal(sandbox, &reload->nodes);
	if (err < 0)
		return err;
	vfs.journal.size_when_rewritten = vfs.journal.size;
	for (size_t i = 0; i < reload->nodes.capacity; i++) {
		struct node *node = reload->nodes.slots[i].value;

		if (node && !node->id)
			let_go(node);
	}
	cache_clear();
	vfs_expire_all();
	tell_watchers(reload);
	err = quota_count_all();
	if (err == 0)
		err = bases_start();
	if (err < 0)
		return err;
	orphans_free_closed();
	durability_remove_deferred();
	return 0;
}

static void forget_reads(void)
{
	for_each_node(node) {
		if (!node->directory)
			continue;
		for_each_entry(entry, node->directory)
			vfs_free(move_pointer(&entry->reading));
	}
}

int reload_if_replaced(uint64_t first_id, bool forgets_reads)
{
	struct reload reload = {.first_id = first_id};
	int err = 0;

	scoped_lock(&vfs.changes);
	if (forgets_reads)
		forget_reads();
	if (is_replaced())
		err = replace_tree(&reload);
	if (err == 0 && orphans_list_used(&reload.used) == 0)
		readdir_each(vfs.scratch.data, remove_if_unused, &reload);
	id_map_free(&reload.used);
	id_map_free(&reload.nodes);
	id_map_free(&reload.bases);
	vector_clear(&reload.names);
	return err;
}
