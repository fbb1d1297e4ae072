#include "tests/unit/reset/reset.h"
#include "vfs/lower/freshness.h"
#include "vfs/lower/withhold.h"

static void free_tree(void)
{
	while (vfs.nodes) {
		struct node *node = vfs.nodes;

		vfs.nodes = node->next;
		withhold_forget(node);
		node_free(node);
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
	host_tags_reset();
	inotify_reset();
	cache_reset();
	orphans_reset();
	lost_links_reset();
	durability_reset();
	identities_reset();
	free_tree();
	journal_close(&vfs.journal);
	frozen_close(&vfs.frozen);
	host_fd_close(&vfs.scratch.data);
	host_reset();
	free(move_pointer(&vfs.credentials));
}
