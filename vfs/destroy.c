/* For tests and fuzzers, which create one VFS after another. The supervisor just exits. */
#include "vfs/dev/dev.h"
#include "vfs/inotify/inotify.h"
#include "vfs/locks/locks.h"
#include "vfs/lower/freshness.h"
#include "vfs/lower/lost_links.h"
#include "vfs/overlay/durability.h"
#include "vfs/overlay/file_pool.h"
#include "vfs/overlay/orphans.h"
#include "vfs/overlay/quota.h"
#include "vfs/overlay/stand_ins.h"
#include "vfs/reclaim.h"
#include "vfs/tree/lookup_cache.h"
#include "vfs/vfs.h"

static void free_tree(void)
{
	while (vfs.nodes) {
		struct node *node = vfs.nodes;

		vfs.nodes = node->next;
		reclaim_node(node);
	}
	while (vfs.mounts) {
		struct mount *mount = vfs.mounts;

		vfs.mounts = mount->next;
		if (mount->in_home)
			host_pin_close(&mount->real_parent);
		if (mount->is_file)
			host_fd_close(&mount->content);
		free(mount);
	}
}

void vfs_destroy(void)
{
	file_pool_reset();
	quota_reset();
	freshness_rest();
	stand_ins_reset();
	locks_reset();
	inotify_reset();
	cache_reset();
	dev_reset();
	orphans_reset();
	lost_links_reset();
	durability_reset();
	identities_reset();
	free_tree();
	journal_close(&vfs.journal);
	host_fd_close(&vfs.scratch.data);
	host_reset();
	free(move_pointer(&vfs.credentials.groups));
}
