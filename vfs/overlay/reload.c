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
	bool has_same_files;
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
	if (!reload->has_same_files)
		entry->vacated = 0;
	if (entry->baseline)
		quota_note_freed(entry->baseline->content);
	vfs_free(move_pointer(&entry->baseline));
	if (!entry->changed)
		return;
	if (entry->parent->watched)
		vector_push(&reload->names, (struct former_name){entry, node});
	/* What guests have read here is their own work, which the host may have by now. */
	if (!reload->has_same_files)
		vfs_free(move_pointer(&entry->reading));
	entry_set(entry, node && node->directory ? node : NULL, (struct record_name){0});
}

static int forget_changes(struct reload *reload)
{
	int err = 0;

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
		err = replay_journal(sandbox, NULL, &reload->nodes);
	if (err < 0)
		return err;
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

int reload_if_replaced(unsigned words)
{
	struct reload reload = {.has_same_files = words == PAUSE_SAME_FILES};

	scoped_lock(&vfs.changes);
	if (words & PAUSE_FORGET_READS)
		forget_reads();

	const int err = is_replaced() ? replace_tree(&reload) : 0;

	id_map_free(&reload.nodes);
	vector_clear(&reload.names);
	return err;
}
