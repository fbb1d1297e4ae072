#include "vfs/reclaim.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "base/monotonic.h"
#include "vfs/lower/freshness.h"
#include "vfs/lower/withhold.h"
#include "vfs/overlay/fifo.h"
#include "vfs/overlay/replay.h"
#include "vfs/tree/channels.h"
#include "vfs/tree/descriptor.h"
#include "vfs/tree/lookup_cache.h"

enum {
	PATIENCE_MS = 20,
	POSTPONE_MS = 200,
	HAND_OVER_MS = 100,
	DEFAULT_GROWTH = 32 << 20,
	MOST_OPEN_DIRECTORIES = 2048,
};

static size_t least_growth;
static unsigned directory_budget;
static _Atomic int64_t next_attempt;
static struct node *unvisited; /* those that are marked, but not yet what they lead to */

int reclaim_start(size_t growth)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0)
		return last_error();
	directory_budget = (unsigned)MIN(files.rlim_cur / 4, MOST_OPEN_DIRECTORIES);
	vfs.reclaim_at = least_growth = growth ? growth : DEFAULT_GROWTH;
	next_attempt = 0;
	return 0;
}

static void mark_node(struct node *node)
{
	if (!node || node->marked)
		return;
	node->marked = true;
	node->next_marked = unvisited;
	unvisited = node;
}

static void mark_entry(struct entry *entry)
{
	if (!entry)
		return;
	entry->marked = true;
	mark_node(entry->parent);
}

static void visit(struct node *node)
{
	mark_entry(node->origin);
	mark_entry(node->home);
	if (!node->directory)
		return;
	for_each_entry(entry, node->directory) {
		entry->marked |= entry->changed || entry->fixed || entry->exempt || entry->anchor ||
				 entry->baseline || entry->reading || entry->pins > 0;
		mark_node(entry->anchor);
		if (entry->changed || entry->fixed)
			mark_node(entry->node);
	}
}

/*
 * This misses a descriptor that is in transit or is being moved. If it is of an unchanged host
 * file, it then counts as outside the tree: it still reads, but its metadata cannot be changed.
 */
static void mark_open_files(pid_t tid)
{
	scoped_vector struct fd_numbers numbers = {0};
	struct descriptor descriptor;

	descriptor_list(tid, &numbers);
	vector_for_each(number, &numbers) {
		if (descriptor_identify(tid, *number, &descriptor) == 0)
			mark_node(descriptor.node);
	}
}

/* A file that was opened a moment ago may not have reached the guest's table yet. */
static bool is_needed(const struct node *node, int64_t now)
{
	bool has_unseen_names = node->lower.shared && node->state.source == SOURCE_SCRATCH &&
				node->state.attr.links > 0;
	bool has_indexed_names = node->names > 0 && frozen_may_have(&vfs.frozen, node->id);

	return node->pins > 0 || node->overlay.orphaned || has_unseen_names || has_indexed_names ||
	       (node->use.opened_at && node->use.opened_at + HAND_OVER_MS > now);
}

static void mark(void)
{
	scoped_vector struct pid_list processes = vfs.guests.list(0);
	int64_t now = monotonic_ms();

	mark_node(vfs.root);
	for_each_node(node) {
		if (is_needed(node, now))
			mark_node(node);
	}
	vector_for_each(pid, &processes)
		mark_open_files(*pid);
	while (unvisited) {
		struct node *node = unvisited;

		unvisited = node->next_marked;
		visit(node);
	}
}

static bool is_marked(void *node)
{
	return ((struct node *)node)->marked;
}

static void prune(struct directory *directory)
{
	directory_prune(directory);
	for_each_entry(entry, directory) {
		if (entry->node && !entry->node->marked) {
			entry->node = NULL;
			entry->expires = 0;
		}
	}
}

void reclaim(void)
{
	struct node *kept = NULL;
	struct node *next;

	channels_take_back();
	mark();
	identities_retain(is_marked);
	freshness_retain(is_marked);
	replay_retain(is_marked);
	for_each_node(node) {
		if (node->marked && node->directory)
			prune(node->directory);
	}
	for (struct node *node = vfs.nodes; node; node = next) {
		next = node->next;
		if (node->marked) {
			node->marked = false;
			node->next = kept;
			kept = node;
		} else {
			fifo_remove_twin(node);
			withhold_forget(node);
			node_free(node);
		}
	}
	vfs.nodes = kept;
	cache_clear();

	/* Growing with what stays keeps the cost of this in proportion to the work done. */
	size_t live = vfs.memory;
	size_t step = MAX(live / 2, least_growth);
	size_t room = live < VFS_MEMORY_LIMIT ? VFS_MEMORY_LIMIT - live : 0;

	vfs.reclaim_at = live + MIN(step, room / 2);
}

void reclaim_descriptors(void)
{
	for_each_node(node) {
		if (node != vfs.root && node->directory && node->directory->host >= 0 &&
		    !is_home_root(node)) {
			close(atomic_exchange(&node->directory->host, -1));
			vfs.open_directories--;
		}
	}
}

static bool needs_upkeep(void)
{
	return vfs.memory > vfs.reclaim_at || vfs.open_directories > directory_budget ||
	       cache_is_full();
}

static void upkeep(void)
{
	if (vfs.memory > vfs.reclaim_at)
		reclaim();
	else if (cache_is_full())
		cache_clear();
	if (vfs.open_directories > directory_budget)
		reclaim_descriptors();
}

/* New sessions queue behind this, so it gives up rather than wait for a long copy. */
void reclaim_if_due(void)
{
	if (!needs_upkeep() || monotonic_ms() < next_attempt)
		return;
	if (!sessions_exclude(PATIENCE_MS)) {
		next_attempt = monotonic_ms() + POSTPONE_MS;
		return;
	}
	upkeep();
	shared_lock_release(&vfs.sessions);
}
