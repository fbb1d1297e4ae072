#include "vfs/reclaim.h"

#include <time.h>
#include <unistd.h>

#include "base/monotonic.h"
#include "vfs/lower/freshness.h"
#include "vfs/overlay/durability.h"
#include "vfs/overlay/fifo.h"
#include "vfs/overlay/records.h"
#include "vfs/tree/descriptor.h"
#include "vfs/tree/lookup_cache.h"

enum {
	PATIENCE_NS = 20 * 1000 * 1000,
	POSTPONE_MS = 200,
	HAND_OVER_MS = 100,
};

struct marker {
	struct vfs *vfs;
	struct node *unvisited;
	pid_t tid;
};

static void mark_node(struct marker *marker, struct node *node)
{
	if (!node || node->marked)
		return;
	node->marked = true;
	node->next_marked = marker->unvisited;
	marker->unvisited = node;
}

static void mark_entry(struct marker *marker, struct entry *entry)
{
	if (!entry)
		return;
	entry->marked = true;
	mark_node(marker, entry->parent);
}

static void visit(struct marker *marker, struct node *node)
{
	mark_entry(marker, node->origin);
	mark_entry(marker, node->home);
	mark_entry(marker, node->watched_name);
	if (!node->directory)
		return;
	for_each_entry(entry, node->directory) {
		entry->marked |= entry->changed || entry->fixed || entry->exempt || entry->anchor ||
				 entry->baseline;
		mark_node(marker, entry->anchor);
		if (entry->changed || entry->fixed)
			mark_node(marker, entry->node);
	}
}

static int mark_descriptor(void *self, int number)
{
	struct marker *marker = self;
	struct descriptor descriptor;

	if (descriptor_identify(marker->vfs, marker->tid, number, &descriptor) == 0)
		mark_node(marker, descriptor.node);
	return 0;
}

/*
 * This misses a descriptor that is in transit or is being moved. If it is of an unchanged host
 * file, it then counts as outside the tree: it still reads, but its metadata cannot be changed.
 */
static void mark_open_files(struct marker *marker)
{
	struct vfs *vfs = marker->vfs;
	scoped_writer processes = {0};

	vfs->guests.list(vfs->guests.self, 0, &processes);
	for (size_t i = 0; i < processes.size / sizeof(pid_t); i++) {
		marker->tid = ((pid_t *)processes.data)[i];
		descriptor_each(vfs, marker->tid, mark_descriptor, marker);
	}
}

/* A file that was opened a moment ago may not have reached the guest's table yet. */
static bool is_needed(const struct node *node, int64_t now)
{
	bool has_unseen_names =
		node->shared && node->state.source == SOURCE_SCRATCH && node->state.attr.links > 0;

	return node->pins > 0 || node->orphaned || has_unseen_names ||
	       (node->opened_at && node->opened_at + HAND_OVER_MS > now);
}

static void mark(struct vfs *vfs)
{
	struct marker marker = {.vfs = vfs};
	int64_t now = monotonic_ms();

	mark_node(&marker, vfs->root);
	for_each_node(node, vfs) {
		if (is_needed(node, now))
			mark_node(&marker, node);
	}
	mark_open_files(&marker);
	while (marker.unvisited) {
		struct node *node = marker.unvisited;

		marker.unvisited = node->next_marked;
		visit(&marker, node);
	}
}

static bool is_marked(void *node)
{
	return ((struct node *)node)->marked;
}

static void prune(struct vfs *vfs, struct directory *directory)
{
	directory_prune(vfs, directory);
	for_each_entry(entry, directory) {
		if (entry->node && !entry->node->marked) {
			entry->node = NULL;
			entry->expires = 0;
		}
	}
}

void sweep(struct vfs *vfs)
{
	struct node *kept = NULL;
	struct node *next;

	mark(vfs);
	id_map_retain(&vfs->files, is_marked);
	freshness_retain(vfs, is_marked);
	for_each_node(node, vfs) {
		if (node->marked && node->directory)
			prune(vfs, node->directory);
	}
	for (struct node *node = vfs->nodes; node; node = next) {
		next = node->next;
		if (node->marked) {
			node->marked = false;
			node->next = kept;
			kept = node;
		} else {
			fifo_remove_twin(vfs, node);
			node_free(vfs, node);
		}
	}
	vfs->nodes = kept;
	answers_reset(vfs);

	/* Growing with what stays keeps the cost of sweeping in proportion to the work done. */
	size_t live = vfs->memory;
	size_t step = live / 2 > vfs->cache_bytes ? live / 2 : vfs->cache_bytes;
	size_t room = live < VFS_MEMORY_LIMIT ? VFS_MEMORY_LIMIT - live : 0;

	vfs->sweep_at = live + (step < room / 2 ? step : room / 2);
}

static void close_directories(struct vfs *vfs)
{
	for_each_node(node, vfs) {
		if (node != vfs->root && node->directory && node->directory->host >= 0 &&
		    !is_home_root(node)) {
			close(atomic_exchange(&node->directory->host, -1));
			vfs->open_directories--;
		}
	}
}

static bool needs_upkeep(struct vfs *vfs)
{
	return vfs->memory > vfs->sweep_at || vfs->open_directories > vfs->directory_budget ||
	       vfs->journal_bloated || answers_are_full(vfs);
}

/* New sessions queue behind this, so it gives up rather than wait for a long copy. */
static bool exclude_sessions(struct vfs *vfs)
{
	struct timespec deadline;

	if (monotonic_ms() < vfs->next_sweep_attempt)
		return false;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += (deadline.tv_nsec + PATIENCE_NS) / 1000000000;
	deadline.tv_nsec = (deadline.tv_nsec + PATIENCE_NS) % 1000000000;
	if (pthread_rwlock_clockwrlock(&vfs->sessions, CLOCK_MONOTONIC, &deadline) == 0)
		return true;
	vfs->next_sweep_attempt = monotonic_ms() + POSTPONE_MS;
	return false;
}

static int write_synced_tree(void *self, struct journal *fresh)
{
	const int err = durability_sync(self);

	return err < 0 ? err : record_tree(self, fresh);
}

static void upkeep(struct vfs *vfs)
{
	if (vfs->memory > vfs->sweep_at || vfs->journal_bloated)
		sweep(vfs);
	else if (answers_are_full(vfs))
		answers_reset(vfs);
	if (vfs->open_directories > vfs->directory_budget)
		close_directories(vfs);
	/* If this fails, the old journal goes on, and is as good. */
	if (atomic_exchange(&vfs->journal_bloated, false))
		journal_rewrite(&vfs->journal, write_synced_tree, vfs);
}

struct vfs *session_begin(struct vfs *vfs)
{
	pthread_rwlock_rdlock(&vfs->sessions);
	return vfs;
}

void session_end(struct vfs **session)
{
	struct vfs *vfs = *session;

	pthread_rwlock_unlock(&vfs->sessions);
	if (needs_upkeep(vfs) && exclude_sessions(vfs)) {
		upkeep(vfs);
		pthread_rwlock_unlock(&vfs->sessions);
	}
}
